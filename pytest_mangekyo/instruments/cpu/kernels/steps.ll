; What the memory kernels share.

; Without these, LLVM may call memset, or split 512-bit vectors on a CPU that it tunes for 256.
attributes #0 = { nounwind "no-builtins" "min-legal-vector-width"="512" "prefer-vector-width"="512" }

declare i64 @llvm.vector.reduce.add.v${lanes}i64($vector)
declare void @llvm.prefetch.p0(ptr, i32, i32, i32)
declare void @llvm.x86.sse2.mfence()

; Hidden from the optimiser, which would index from a base. Intel cores issue indexed accesses more slowly.
define internal ptr @advanced(ptr %at, i64 %bytes) alwaysinline {
  %next = getelementptr i8, ptr %at, i64 %bytes
  %hidden = call ptr asm sideeffect "", "=r,0"(ptr %next)
  ret ptr %hidden
}

define internal i64 @wrapped(i64 %offset, i64 %by, i64 %limit) alwaysinline {
  %next = add i64 %offset, %by
  %over = sub i64 %next, %limit
  %is.within = icmp ult i64 %next, %limit
  %wrapped = select i1 %is.within, i64 %next, i64 %over
  ret i64 %wrapped
}

define internal void @add_to(ptr %at, i64 %more) alwaysinline {
  %old = load i64, ptr %at
  %new = add i64 %old, %more
  store i64 %new, ptr %at
  ret void
}
