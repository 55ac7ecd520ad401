; One lap of a dependent chain, from the seeds. Its checksum is added to the state's first word.

declare i64 @llvm.fshl.i64(i64, i64, i64)

define i64 @mixed(ptr %state, i64 %units, i64 %a.seed, i64 %b.seed) {
entry:
  br label %unit

unit:
  %i = phi i64 [ 0, %entry ], [ %i.next, %join ]
  %a = phi i64 [ %a.seed, %entry ], [ %a.next, %join ]
  %b = phi i64 [ %b.seed, %entry ], [ %b.next, %join ]
  %x = phi float [ 0.5, %entry ], [ %x.next, %join ]
  %y = phi double [ 0.25, %entry ], [ %y.next, %join ]
  %a.scaled = mul i64 %a, 6364136223846793005
  %a.new = add i64 %a.scaled, 1442695040888963407
  %ab = add i64 %a.new, %b
  %abi = add i64 %ab, %i
  %turned = call i64 @llvm.fshl.i64(i64 %abi, i64 %abi, i64 17)
  %b.mixed = xor i64 %b, %turned
  %b.new = mul i64 %b.mixed, 2685821657736338717
  %a.top = lshr i64 %a.new, 56
  %b.top = lshr i64 %b.new, 55
  %a.float = sitofp i64 %a.top to float
  %b.double = sitofp i64 %b.top to double
  %u = fmul float %a.float, 0.00390625
  %v = fmul double %b.double, 0.001953125
  %both = xor i64 %a.new, %b.new
  %is.odd = trunc i64 %both to i1
  br i1 %is.odd, label %odd, label %even

; The empty assembly keeps the arms from becoming selects, which would pay for no misprediction.
odd:
  call void asm sideeffect "", "i"(i32 1) nomerge
  %x.odd.decayed = fmul float %x, 0.9990234375
  %x.odd = fadd float %x.odd.decayed, %u
  %y.odd.decayed = fmul double %y, 0.99951171875
  %y.odd = fadd double %y.odd.decayed, %v
  %b.turned = call i64 @llvm.fshl.i64(i64 %b.new, i64 %b.new, i64 23)
  %a.odd = xor i64 %a.new, %b.turned
  br label %join

even:
  call void asm sideeffect "", "i"(i32 0) nomerge
  %x.even.decayed = fmul float %x, 0.998046875
  %x.even = fsub float %x.even.decayed, %u
  %y.even.decayed = fmul double %y, 0.999755859375
  %y.even = fsub double %y.even.decayed, %v
  %a.turned = call i64 @llvm.fshl.i64(i64 %a.new, i64 %a.new, i64 41)
  %b.even = xor i64 %b.new, %a.turned
  br label %join

join:
  %a.next = phi i64 [ %a.odd, %odd ], [ %a.new, %even ]
  %b.next = phi i64 [ %b.new, %odd ], [ %b.even, %even ]
  %x.next = phi float [ %x.odd, %odd ], [ %x.even, %even ]
  %y.next = phi double [ %y.odd, %odd ], [ %y.even, %even ]
  %i.next = add i64 %i, 1
  %goes.on = icmp ult i64 %i.next, %units
  br i1 %goes.on, label %unit, label %exit

exit:
  %x.bits = bitcast float %x.next to i32
  %x.word = zext i32 %x.bits to i64
  %y.word = bitcast double %y.next to i64
  %integers = xor i64 %a.next, %b.next
  %floats = add i64 %x.word, %y.word
  %checksum = add i64 %integers, %floats
  %sum = load i64, ptr %state
  %sum.next = add i64 %sum, %checksum
  store i64 %sum.next, ptr %state
  ret i64 0
}
