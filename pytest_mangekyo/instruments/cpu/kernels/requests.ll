; One request a step, of `blocks` blocks of 4 KiB from the next one that `order` names.
; The state is a sum of what was read, the place in `order`, and the serial number of the last write.
; They return -1 for an error, and 1 for a request that was cut short.

declare i64 @pread(i32, ptr, i64, i64)
declare i64 @pwrite(i32, ptr, i64, i64)

define internal i64 @next_block(ptr %state, ptr %order, i64 %count) alwaysinline {
  %place.at = getelementptr i64, ptr %state, i64 1
  %place = load i64, ptr %place.at
  %following = add i64 %place, 1
  %place.next = urem i64 %following, %count
  store i64 %place.next, ptr %place.at
  %block.at = getelementptr i64, ptr %order, i64 %place
  %block = load i64, ptr %block.at
  ret i64 %block
}

define internal i64 @status(i64 %moved, i64 %bytes) alwaysinline {
  %is.short = icmp ne i64 %moved, %bytes
  %is.error = icmp slt i64 %moved, 0
  %short = zext i1 %is.short to i64
  %status = select i1 %is.error, i64 -1, i64 %short
  ret i64 %status
}

; A block's first word is stamped with its number and the request's. The rest is its own of the pool's 256 blocks.
define i64 @put(ptr %state, i64 %file, ptr %pool, ptr %order, i64 %count, i64 %blocks) {
entry:
  %first = call i64 @next_block(ptr %state, ptr %order, i64 %count)
  %serial.at = getelementptr i64, ptr %state, i64 2
  %serial.last = load i64, ptr %serial.at
  %serial = add i64 %serial.last, 1
  store i64 %serial, ptr %serial.at
  %high = shl i64 %serial, 32
  %slot = and i64 %first, 255
  %buffer = getelementptr [4096 x i8], ptr %pool, i64 %slot
  br label %stamp

stamp:
  %i = phi i64 [ 0, %entry ], [ %i.next, %stamp ]
  %block = add i64 %first, %i
  %word = or i64 %high, %block
  %head = getelementptr [4096 x i8], ptr %buffer, i64 %i
  store i64 %word, ptr %head
  %i.next = add i64 %i, 1
  %goes.on = icmp ult i64 %i.next, %blocks
  br i1 %goes.on, label %stamp, label %request

request:
  %descriptor = trunc i64 %file to i32
  %bytes = shl i64 %blocks, 12
  %offset = shl i64 %first, 12
  %written = call i64 @pwrite(i32 %descriptor, ptr %buffer, i64 %bytes, i64 %offset)
  %status = call i64 @status(i64 %written, i64 %bytes)
  ret i64 %status
}

; Sums each block's stamp and last word, weighted by the place that it should have come from.
define i64 @get(ptr %state, i64 %file, ptr %buffer, ptr %order, i64 %count, i64 %blocks) {
entry:
  %first = call i64 @next_block(ptr %state, ptr %order, i64 %count)
  %descriptor = trunc i64 %file to i32
  %bytes = shl i64 %blocks, 12
  %offset = shl i64 %first, 12
  %read = call i64 @pread(i32 %descriptor, ptr %buffer, i64 %bytes, i64 %offset)
  %sum.first = load i64, ptr %state
  br label %look

look:
  %i = phi i64 [ 0, %entry ], [ %i.next, %look ]
  %sum = phi i64 [ %sum.first, %entry ], [ %sum.next, %look ]
  %head.at = getelementptr [512 x i64], ptr %buffer, i64 %i, i64 0
  %tail.at = getelementptr [512 x i64], ptr %buffer, i64 %i, i64 511
  %head = load i64, ptr %head.at
  %tail = load i64, ptr %tail.at
  %ends = add i64 %head, %tail
  %block = add i64 %first, %i
  %twice = shl i64 %block, 1
  %weight = or i64 %twice, 1
  %weighted = mul i64 %ends, %weight
  %sum.next = add i64 %sum, %weighted
  %i.next = add i64 %i, 1
  %goes.on = icmp ult i64 %i.next, %blocks
  br i1 %goes.on, label %look, label %exit

exit:
  store i64 %sum.next, ptr %state
  %status = call i64 @status(i64 %read, i64 %bytes)
  ret i64 %status
}
