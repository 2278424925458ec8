/* SPDX-License-Identifier: MIT */
/*
 * Every option of etap, etapd and etapctl. Parsing, --help and the shell's completion all come
 * from these rows; a command lists the ones that it takes (struct cli_help).
 *
 * OPTION(ID, name, letter or 0, value or NULL, help). The value's name tells the completion what
 * to offer: PID, PATTERN, NAME, DIR, or words between bars. "[=...]" makes the value optional.
 * SPELLING(ID, name) is another name of that option, in each command that takes it.
 *
 * This file is included once for each use of the rows, so it has no guard.
 */
/* clang-format off */

/* Which records. */
OPTION(EVENT, "event", 'e', "PATTERN", "only these events, as in sched or 'user.*'; -PATTERN leaves events out")
OPTION(PID, "pid", 'p', "PID", "only this process and its children")
OPTION(TID, "tid", 0, "TID", "only this thread")
OPTION(COMM, "comm", 0, "NAME", "only processes or threads of this name")
SPELLING(COMM, "process")
OPTION(CGROUP, "cgroup", 0, "PATH", "only this cgroup and those below it")
OPTION(CONTAINER, "container", 0, "CONTAINER", "only this container, pod or systemd unit")
OPTION(ONLY_COMMAND, "only-command", 0, NULL, "only COMMAND and its children")
OPTION(FROM, "from", 0, "TIME", "start at TIME: any time that ETAP prints, +1.5s from the start, 14:03:07.5, 2026-03-01T14:03+01:00, '2h ago', now or @SECONDS")
OPTION(TO, "to", 0, "TIME", "stop at TIME")
OPTION(SINCE, "since", 0, "TIME", "as --from, but a bare 2h means '2h ago'")
OPTION(UNTIL, "until", 0, "TIME", "as --to, likewise")

/* Capturing. */
OPTION(DURATION, "duration", 'd', "TIME", "stop after TIME, as in 10s")
OPTION(BUFFER_SIZE, "buffer-size", 0, "SIZE", "resize each CPU's buffer for this capture")
OPTION(PRODUCER, "producer", 0, "NAME", "auto, module or bpf; auto takes the module if it is loaded")
OPTION(RATE, "rate", 'F', "HZ", "samples a second on each busy CPU")
SPELLING(RATE, "sample")
OPTION(SAMPLE, "sample", 'F', "HZ", "add call stacks, HZ times a second on each busy CPU")
SPELLING(SAMPLE, "rate")
OPTION(MAX_SIZE, "max-size", 0, "SIZE", "write at most this much")

/* Output. */
OPTION(OUTPUT, "output", 'o', "FILE", "write to FILE")
SPELLING(OUTPUT, "ouput") /* as msa(1)'s synopsis spells it */
OPTION(JSON, "json", 0, NULL, "one JSON object a line")
OPTION(TOP, "top", 'n', "N", "show N rows (10; with --json, all)")
OPTION(SLOWEST, "slowest", 'n', "N", "how many requests to show")
SPELLING(SLOWEST, "top")
OPTION(INTERVAL, "interval", 'I', "TIME", "print a table for each TIME, not one for the whole")
OPTION(QUIET, "quiet", 'q', NULL, "print only warnings and errors")
OPTION(VERBOSE, "verbose", 'v', NULL, "say more")

/* Symbols. */
OPTION(DEBUG_DIR, "debug-dir", 0, "DIR", "look for debug files here too, as in /usr/lib/debug")
OPTION(DEBUGINFOD, "debuginfod", 0, "URL", "download missing debug files from this server")
OPTION(MAX_DEBUG, "max-debug", 0, "SIZE", "read no source lines from more debug data than this (64M)")

/* etap record */
OPTION(SNAPSHOT, "snapshot", 0, NULL, "save what the buffers hold now, and stop")
OPTION(OVERWRITE, "overwrite", 0, NULL, "if the recorder falls behind, lose the oldest records, not the newest")
OPTION(READY, "ready", 0, "FILE", "write the recorder's pid to FILE once recording is on")
OPTION(BACKGROUND, "background", 0, NULL, "print that pid and return once recording is on")
OPTION(UPROBE, "uprobe", 0, "BINARY:FUNCTION[(TYPE NAME, ...)][->TYPE]", "also record a function's calls, arguments and returns")
OPTION(USDT, "usdt", 0, "BINARY:PROVIDER:NAME[(TYPE NAME, ...)]", "also record a static probe. TYPE: str, int, long, ptr, u8 ...")
OPTION(TRACEPOINT, "tracepoint", 0, "SYSTEM:NAME", "also record these tracepoints of the kernel, as in 'mydrv:*' (root only)")
OPTION(KPROBE, "kprobe", 0, "FUNCTION", "also record the calls of a kernel function, with arguments (root only)")
OPTION(ARGUMENTS, "arguments", 0, NULL, "also record each program's arguments, which may hold secrets (root only)")
OPTION(PAYLOAD, "payload", 0, "N", "keep the first N bytes of each message, at most 256 (root only)")
OPTION(NO_OPERATIONS, "no-operations", 0, NULL, "read no message's bytes, so requests have no operation")
OPTION(TLS, "tls", 0, "[=LIBRARY]", "read operations inside TLS too, by uprobes on OpenSSL (root only)")

/* etap dump */
OPTION(FOLLOW, "follow", 'f', NULL, "go on with new records until Ctrl-C; -e then turns its events on")
OPTION(NEW, "new", 0, NULL, "follow, without what the buffers already hold; -n with no number is the same")
OPTION(HOLD, "hold", 0, NULL, "have new records dropped rather than unread ones overwritten")
OPTION(WALL, "wall", 0, NULL, "show the date and time of day")

/* etap why */
OPTION(CLIENT, "client", 'c', "NAME", "only requests from programs of this name, or with this pid")
OPTION(SERVER, "server", 0, "NAME", "only requests to them")
OPTION(SPAN, "span", 0, "SPAN", "take the spans of this name as the requests")
OPTION(WHOLE_COMMAND, "command", 0, NULL, "take the recorded COMMAND as the request, as is done if there is no other")
OPTION(REQUEST, "request", 'r', "N", "show every step of request N")
OPTION(BUDGET, "budget", 0, "PERCENT", "spend at most this share of one CPU on explaining")
OPTION(OVER, "over", 0, "TIME", "only requests slower than TIME, as in 100ms")
OPTION(SAVE, "save", 'o', "DIR", "save the window around each slow request here (.)")
OPTION(KEEP_WINDOWS, "keep", 0, "N", "save at most N windows (20); 0 saves none")

/* etap spy */
OPTION(MACH_MSG, "mach-msg", 0, "all|user|voucher|none", "which messages: all, those between user processes, or those to do with a voucher or importance (the default; for --summary, user)")
OPTION(LIFECYCLE, "lifecycle", 0, "all|user|none", "whose forks, execs and exits (default: user)")
OPTION(SUMMARY, "summary", 0, "[=table|dot]", "add up who talks to whom, as a table or a Graphviz graph")
OPTION(BY_NAME, "by-name", 0, NULL, "in the summary, add up processes of the same name")
OPTION(RAW_TIMESTAMPS, "raw-timestamps", 0, NULL, "give CLOCK_MONOTONIC itself, not the time since the start")
OPTION(MACH_ABSOLUTE_TIME, "mach-absolute-time", 0, NULL, "give times in the clock's own units: whole nanoseconds")
OPTION(EVENT_INDEX, "event-index", 0, NULL, "give each record's number in the stream")
OPTION(LOOK_AHEAD, "look-ahead", 0, "TIME", "how long a send waits to learn its receiver (default: 1s)")

/* etap stat */
OPTION(OBJECTS, "objects", 'O', NULL, "a row for each lock, interrupt, timer, disk, cache or call site")
OPTION(HISTOGRAM, "histogram", 0, NULL, "also show ten buckets of equal width")
OPTION(WIDTH, "width", 0, "N", "that width, where records are counted (default: the kernel's)")
OPTION(BY_FIELD, "by", 0, "FIELD", "a row for each value of this field, or of comm, pid, tid or cpu")
OPTION(BASELINE, "baseline", 0, "FILE", "show what has changed since this recording")
OPTION(FAIL_STAT, "fail", 0, "RULE", "exit with 1 if RULE holds, as in 'user.request:p99>+20%' or 'syscall.fsync:count>0'; or if that cannot be told")
OPTION(TOTALS, "totals", 0, NULL, "show the kernel's totals as they stand, and turn nothing on")

/* etap locks, etap leaks */
OPTION(ALL, "all", 'a', NULL, "leave nothing out")
OPTION(STACKS, "stacks", 's', NULL, "print whole call stacks")
OPTION(NO_HOLDS, "no-holds", 0, NULL, "do not time each hold of a kernel mutex: far fewer records")
OPTION(NO_PRELOAD, "no-preload", 0, NULL, "leave COMMAND as it is; its pthread locks show as futexes")
OPTION(KERNEL, "kernel", 'k', NULL, "kmalloc and slab caches instead of programs' heaps")
OPTION(SORT_LEAKS, "sort", 's', "leaked|peak|allocations", "what to rank stacks by (leaked)")
OPTION(DEPTH, "depth", 0, "N", "print N frames of each stack (12)")
OPTION(FAIL_LEAKS, "fail", 0, "lost|possible|any", "exit with 1 if a block is lost, possibly lost too, or never freed at all; or if that cannot be told")
OPTION(FLAME, "flame", 0, "FILE", "also write a flame graph of the ranked bytes, as HTML")

/* etap prof */
OPTION(DB, "db", 0, "DIR", "this database, not the running daemon's or the default")
OPTION(EPOCH, "epoch", 0, "EPOCH", "one epoch: its name, latest or previous")
OPTION(LABEL, "label", 0, "LABEL", "those of `etapctl label LABEL`")
OPTION(LABEL_USER, "label-user", 0, "USER", "those of labels that this user has set")
OPTION(BY, "by", 0, "function|image|process|pid|thread|container|label|line", "what a row is (function)")
OPTION(CALLERS, "callers", 0, "FUNCTION", "who calls this function")
OPTION(CALLEES, "callees", 0, "FUNCTION", "what it calls")
OPTION(LIST, "list", 0, "FUNCTION", "its source, with the samples of each line")
OPTION(SOURCE_DIR, "source-dir", 0, "DIR", "where that source is, if it has moved")
OPTION(DIFF, "diff", 0, "A B", "what changed from A to B: epochs, labels or recordings")
OPTION(EPOCHS, "epochs", 0, NULL, "the epochs of the database")
OPTION(SORT_PROFILE, "sort", 0, "self|total", "rank by a function's own samples (the default), or with its callees'")
OPTION(INLINES, "inlines", 0, NULL, "charge samples to inlined functions, not to their hosts")
OPTION(PROFILE_FORMAT, "format", 'f', "text|json|flame|folded|pprof", "what to write (default: by the output's suffix, else text)")

/* etap export */
OPTION(EXPORT_FORMAT, "format", 'f', "perfetto|ctf|otlp", "perfetto: a file for the Perfetto UI and trace processor\nctf: a folder for babeltrace2 and Trace Compass\notlp: requests as OpenTelemetry spans, in OTLP/JSON\n(default: by the output's suffix, .pftrace, .ctf or .json)")

/* etap enable, disable, list, doctor, voucher */
OPTION(MODE, "mode", 0, "monitored|cumulative|both", "records, totals or both")
OPTION(TYPE, "type", 0, "contention|duration|both", "waits, holds or both (the default)")
OPTION(FLAGGED, "flagged", 0, NULL, "kernel events of threads flagged by etap_trace_thread() only")
OPTION(ON, "on", 0, NULL, "only events that are on")
OPTION(INPUT, "input", 'i', "FILE", "the events of a recording")
OPTION(ATTACH, "attach", 0, NULL, "turn each kernel event on for a moment, to see whether it works")
OPTION(TRACEPARENT, "traceparent", 't', "HEADER", "make the request part of this W3C trace")

/* etap guest */
OPTION(ICOUNT, "icount", 0, NULL, "make a nanosecond one instruction, so that times repeat exactly")
OPTION(KVM, "kvm", 0, NULL, "use KVM, which is much faster than emulation")
OPTION(GUEST_KERNEL, "kernel", 'k', "RELEASE", "this kernel, as in 6.12 (the newest that has the module)")
OPTION(CPUS, "cpus", 'c', "N", "so many CPUs (2; with --icount, 1)")
OPTION(MEMORY, "memory", 'm', "SIZE", "so much memory (2G)")
SPELLING(MEMORY, "mem")
OPTION(SHARE, "share", 0, "DIR", "one more folder that the guest may change, under the same path")
OPTION(ENV, "env", 0, "VARIABLE[=VALUE]", "set a variable in the guest, or pass one on")
OPTION(CONSOLE, "console", 0, "FILE", "keep the kernel's console")

/* etapd, etapctl */
OPTION(SOCKET, "socket", 0, "PATH", "the daemon's socket, if it is not the default")
OPTION(FOREGROUND, "foreground", 'f', NULL, "stay, and log to standard error")
OPTION(NO_STACKS, "no-stacks", 0, NULL, "record only the running function, not its callers")
OPTION(STACK_SIZE, "stack-size", 0, "SIZE", "how much of a thread's stack to look at (32K; up to 60K)")
OPTION(CPU_CLOCK, "cpu-clock", 0, NULL, "use the CPU clock even where cycles can be counted")
OPTION(SAVE_EVERY, "save-every", 0, "TIME", "how often to save (5min)")
OPTION(EPOCH_EVERY, "epoch-every", 0, "TIME", "how often to start a new epoch (1d, also the longest)")
OPTION(KEEP_EPOCHS, "keep", 0, "TIME", "remove epochs older than this (7d)")
OPTION(CONFIG, "config", 0, "FILE", "read thresholds and rules from FILE")
OPTION(METRICS, "metrics", 0, "ADDRESS:PORT", "serve /metrics to Prometheus; a bare port is on loopback")
OPTION(OTLP, "otlp", 0, "URL", "push explained requests to this OpenTelemetry collector")
OPTION(NO_PUBLISH, "no-publish", 0, NULL, "leave the file's [publish] to an etapd-publish that is started apart")
OPTION(TIMEOUT, "timeout", 0, "TIME", "give up after this long (5min; 10s if it says nothing)")

/* Every command takes these. */
OPTION(HELP, "help", 'h', NULL, "print this help")
OPTION(VERSION, "version", 0, NULL, "print the version")

/* clang-format on */
