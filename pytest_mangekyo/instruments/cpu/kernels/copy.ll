; Each store follows its load. With all the loads first, a Zen 5 core copies memory 13% slower.

define internal void @${name}_group(ptr %from, ptr %to, $vector %unused) alwaysinline #0 {
  %from{n} = getelementptr $vector, ptr %from, i64 {n}
  %to{n} = getelementptr $vector, ptr %to, i64 {n}
  %words{n} = load $ordered $vector, ptr %from{n}
  store $ordered $vector %words{n}, ptr %to{n} $hint
  ret void
}
