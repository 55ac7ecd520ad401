; AMD's instruction that zeroes a 64-byte line without reading it.

declare void @llvm.x86.clzero(ptr)

define internal void @zero_group(ptr %from, ptr %to, $vector %unused) alwaysinline #0 {
  %line{n} = getelementptr [64 x i8], ptr %to, i64 {n}
  call void @llvm.x86.clzero(ptr %line{n})
  ret void
}
