; Nanoseconds.

declare i32 @QueryPerformanceCounter(ptr)
declare i32 @QueryPerformanceFrequency(ptr)

define internal i64 @now() {
  %ticks.at = alloca i64
  %rate.at = alloca i64
  call i32 @QueryPerformanceCounter(ptr %ticks.at)
  call i32 @QueryPerformanceFrequency(ptr %rate.at)
  %ticks = load i64, ptr %ticks.at
  %rate = load i64, ptr %rate.at
  %seconds = udiv i64 %ticks, %rate
  %odd = urem i64 %ticks, %rate
  %scaled = mul i64 %odd, 1000000000
  %rest = udiv i64 %scaled, %rate
  %whole = mul i64 %seconds, 1000000000
  %now = add i64 %whole, %rest
  ret i64 %now
}
