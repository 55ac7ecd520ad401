; Writes one odd byte to each page.

define i64 @touch(ptr %state, ptr %base, i64 %pages, i64 %page.bytes) {
entry:
  br label %page

page:
  %number = phi i64 [ 0, %entry ], [ %number.next, %page ]
  %offset = mul i64 %number, %page.bytes
  %at = getelementptr i8, ptr %base, i64 %offset
  %low = trunc i64 %number to i8
  %mark = or i8 %low, 1
  store volatile i8 %mark, ptr %at
  %number.next = add i64 %number, 1
  %goes.on = icmp ult i64 %number.next, %pages
  br i1 %goes.on, label %page, label %exit

exit:
  ret i64 0
}
