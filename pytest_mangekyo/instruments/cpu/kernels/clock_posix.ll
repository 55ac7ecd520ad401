; Nanoseconds.

declare i32 @clock_gettime(i32, ptr)

define internal i64 @now() {
  %time = alloca [2 x i64]
  call i32 @clock_gettime(i32 $clock, ptr %time)
  %parts = load [2 x i64], ptr %time
  %seconds = extractvalue [2 x i64] %parts, 0
  %rest = extractvalue [2 x i64] %parts, 1
  %whole = mul i64 %seconds, 1000000000
  %now = add i64 %whole, %rest
  ret i64 %now
}
