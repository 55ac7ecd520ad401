; The kernel `$name`: sums `passes` chunks, going round a span of bytes. The state is the sum and the next chunk's offset.

define i64 @$name(ptr %state, ptr %source, ptr %unused, i64 %chunk, i64 %span, i64 %passes) #0 {
entry:
  %cursor.at = getelementptr i64, ptr %state, i64 1
  %cursor.first = load i64, ptr %cursor.at
  br label %pass

pass:
  %left = phi i64 [ %passes, %entry ], [ %left.next, %passed ]
  %cursor = phi i64 [ %cursor.first, %entry ], [ %cursor.next, %passed ]
  %carried{n} = phi $vector [ zeroinitializer, %entry ], [ %sum.next{n}, %passed ]
  %first = getelementptr i8, ptr %source, i64 %cursor
  %end = getelementptr i8, ptr %first, i64 %chunk
  call void asm sideeffect "", "~{memory}"()
  br label %group

group:
  %from = phi ptr [ %first, %pass ], [ %from.next, %group ]
  %sum{n} = phi $vector [ %carried{n}, %pass ], [ %sum.next{n}, %group ]

  %at{n} = getelementptr $vector, ptr %from, i64 {n}
  %words{n} = load $ordered $vector, ptr %at{n}
  %sum.next{n} = add $vector %sum{n}, %words{n}
  $prefetches
  %from.next = call ptr @advanced(ptr %from, i64 $group)
  %in.chunk = icmp ult ptr %from.next, %end
  br i1 %in.chunk, label %group, label %passed

passed:
  %cursor.next = call i64 @wrapped(i64 %cursor, i64 %chunk, i64 %span)
  %left.next = sub i64 %left, 1
  %goes.on = icmp sgt i64 %left.next, 0
  br i1 %goes.on, label %pass, label %exit

exit:
  store i64 %cursor.next, ptr %cursor.at
  %total{n} = call i64 @llvm.vector.reduce.add.v${lanes}i64($vector %sum.next{n})
  call void @add_to(ptr %state, i64 %total{n})
  ret i64 0
}
