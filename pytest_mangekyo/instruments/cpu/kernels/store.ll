; The kernel `$name`: stores `passes` chunks, going round a span of bytes, by `@${name}_group`.
; A pass hides the one before it, so each must repair a word that is spoilt just before, and that word is summed.
; The state is that sum, the next chunk's offset, and the word's offset in the chunk.

define i64 @$name(ptr %state, ptr %source, ptr %target, i64 %chunk, i64 %span, i64 %passes, i64 %value) #0 {
entry:
  %cursor.at = getelementptr i64, ptr %state, i64 1
  %wire.at = getelementptr i64, ptr %state, i64 2
  %cursor.first = load i64, ptr %cursor.at
  %wire.first = load i64, ptr %wire.at
  %lane = insertelement $vector poison, i64 %value, i64 0
  %values = shufflevector $vector %lane, $vector poison, <$lanes x i32> zeroinitializer
  br label %pass

pass:
  %left = phi i64 [ %passes, %entry ], [ %left.next, %passed ]
  %cursor = phi i64 [ %cursor.first, %entry ], [ %cursor.next, %passed ]
  %wire = phi i64 [ %wire.first, %entry ], [ %wire.next, %passed ]
  %sum = phi i64 [ 0, %entry ], [ %sum.next, %passed ]
  %from.first = getelementptr i8, ptr %source, i64 %cursor
  %to.first = getelementptr i8, ptr %target, i64 %cursor
  %end = getelementptr i8, ptr %to.first, i64 %chunk
  %tripwire = getelementptr i8, ptr %to.first, i64 %wire
  store volatile i64 -1, ptr %tripwire
  $fence
  br label %group

group:
  %from = phi ptr [ %from.first, %pass ], [ %from.next, %group ]
  %to = phi ptr [ %to.first, %pass ], [ %to.next, %group ]
  call void @${name}_group(ptr %from, ptr %to, $vector %values)
  $prefetches
  %from.next = $source_step
  %to.next = call ptr @advanced(ptr %to, i64 $group)
  %in.chunk = icmp ult ptr %to.next, %end
  br i1 %in.chunk, label %group, label %passed

passed:
  $fence
  %repaired = load volatile i64, ptr %tripwire
  %change = xor i64 %repaired, -1
  %sum.next = add i64 %sum, %change
  %cursor.next = call i64 @wrapped(i64 %cursor, i64 %chunk, i64 %span)
  %wire.next = call i64 @wrapped(i64 %wire, i64 536, i64 %chunk)
  %left.next = sub i64 %left, 1
  %goes.on = icmp sgt i64 %left.next, 0
  br i1 %goes.on, label %pass, label %exit

exit:
  store i64 %cursor.next, ptr %cursor.at
  store i64 %wire.next, ptr %wire.at
  call void @add_to(ptr %state, i64 %sum.next)
  ret i64 0
}
