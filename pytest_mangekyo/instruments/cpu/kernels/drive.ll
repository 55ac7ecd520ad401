; The timing loop of one thread. `task` holds the count of steps, three words of the kernel's state and its six
; arguments. A kernel does one step of its work and returns 0, or else what went wrong.

define i64 @drive(ptr %kernel, ptr %task, ptr %gates, i64 %threads, ptr %durations, i64 %samples, i64 %most, ptr %out) {
entry:
  %state = getelementptr i64, ptr %task, i64 1
  %arguments.at = getelementptr i64, ptr %task, i64 4
  %arguments = load [6 x i64], ptr %arguments.at
  %a = extractvalue [6 x i64] %arguments, 0
  %b = extractvalue [6 x i64] %arguments, 1
  %c = extractvalue [6 x i64] %arguments, 2
  %d = extractvalue [6 x i64] %arguments, 3
  %e = extractvalue [6 x i64] %arguments, 4
  %f = extractvalue [6 x i64] %arguments, 5
  br label %arrive

; The last thread to arrive reads the clock for all, so one that is held up afterwards is charged for it.
arrive:
  %sample = phi i64 [ 0, %entry ], [ %sample.next, %record ]
  %arrivals.at = getelementptr [2 x i64], ptr %gates, i64 %sample, i64 0
  %start.at = getelementptr [2 x i64], ptr %gates, i64 %sample, i64 1
  %duration.at = getelementptr i64, ptr %durations, i64 %sample
  %duration = load i64, ptr %duration.at
  %earlier = atomicrmw add ptr %arrivals.at, i64 1 seq_cst
  %arrivals = add i64 %earlier, 1
  %is.last = icmp eq i64 %arrivals, %threads
  br i1 %is.last, label %open, label %wait

open:
  %opened = call i64 @now()
  store atomic i64 %opened, ptr %start.at seq_cst, align 8
  br label %wait

wait:
  %start = load atomic i64, ptr %start.at acquire, align 8
  %is.shut = icmp eq i64 %start, 0
  br i1 %is.shut, label %wait, label %step

step:
  %done = phi i64 [ 0, %wait ], [ %steps, %count ]
  %status = call i64 %kernel(ptr %state, i64 %a, i64 %b, i64 %c, i64 %d, i64 %e, i64 %f)
  %has.failed = icmp ne i64 %status, 0
  br i1 %has.failed, label %exit, label %count

count:
  %steps = add i64 %done, 1
  %total = load volatile i64, ptr %task
  %total.next = add i64 %total, 1
  store volatile i64 %total.next, ptr %task
  %time = call i64 @now()
  %elapsed = sub i64 %time, %start
  %has.time = icmp slt i64 %elapsed, %duration
  %has.steps = icmp ult i64 %steps, %most
  %goes.on = and i1 %has.time, %has.steps
  br i1 %goes.on, label %step, label %record

record:
  %steps.at = getelementptr [2 x i64], ptr %out, i64 %sample, i64 0
  %elapsed.at = getelementptr [2 x i64], ptr %out, i64 %sample, i64 1
  store i64 %steps, ptr %steps.at
  store i64 %elapsed, ptr %elapsed.at
  %sample.next = add i64 %sample, 1
  %has.samples = icmp ult i64 %sample.next, %samples
  br i1 %has.samples, label %arrive, label %exit

exit:
  ret i64 %status
}
