define internal void @${name}_group(ptr %from, ptr %to, $vector %values) alwaysinline #0 {
  %at{n} = getelementptr $vector, ptr %to, i64 {n}
  store $ordered $vector %values, ptr %at{n} $hint
  ret void
}
