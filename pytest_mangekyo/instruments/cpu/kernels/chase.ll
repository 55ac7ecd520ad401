; Follows `loads` pointers. The state is the sum of the places where the steps ended, and the last of those.

define i64 @chase(ptr %state, i64 %base, i64 %loads) {
entry:
  %place.at = getelementptr i64, ptr %state, i64 1
  %place = load i64, ptr %place.at
  %address = add i64 %base, %place
  %first = inttoptr i64 %address to ptr
  br label %follow

follow:
  %left = phi i64 [ %loads, %entry ], [ %left.next, %follow ]
  %at = phi ptr [ %first, %entry ], [ %next, %follow ]
  %next = load volatile ptr, ptr %at
  %left.next = sub i64 %left, 1
  %goes.on = icmp ne i64 %left.next, 0
  br i1 %goes.on, label %follow, label %exit

exit:
  %last = ptrtoint ptr %next to i64
  %place.next = sub i64 %last, %base
  store i64 %place.next, ptr %place.at
  %sum = load i64, ptr %state
  %sum.next = add i64 %sum, %place.next
  store i64 %sum.next, ptr %state
  ret i64 0
}
