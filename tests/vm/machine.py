# SPDX-License-Identifier: MIT
"""The QEMU machine: its initramfs, its command line, and the saved state that skips booting."""
import contextlib
import hashlib
import lzma
import os
import re
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
BOOT_MODULES = ["virtio_pci", "9pnet_virtio", "9p", "virtio_blk", "vmgenid"]
BOOT_LIMIT = 600
SAVED_STATES_KEPT = 8
# Any console line like these fails a run.
TROUBLE = re.compile(r"BUG:|WARNING:|Oops|Kernel panic|UBSAN:|unreferenced object|detected stall|"
                     r"detected expedited stall|blocked for more than|list_(add|del) corruption|"
                     r"INFO: trying to register|scheduling while atomic|page allocation failure")


class MachineError(Exception):
    pass


def digest(*parts):
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def quote(path):
    """A comma in a QEMU option is written twice."""
    return str(path).replace(",", ",,")


class Machine:
    def __init__(self, options, kernel, job):
        self.options, self.kernel, self.job = options, kernel, job
        self.release = (kernel / "release").read_text().strip()
        self.arm64 = options.kernel == "arm64"
        self.userland = options.root or (kernel / "userland" if self.arm64 else Path("/"))
        self.boot_log = ""
        self.initramfs = self._make_initramfs()

    def _make_initramfs(self):
        init = (HERE / "init").read_bytes()
        path = self.kernel / f"initramfs-{digest(init, BOOT_MODULES)}"
        if path.exists():
            return path
        with tempfile.TemporaryDirectory(dir=self.kernel) as scratch:
            tree = Path(scratch, "tree")
            (tree / "bin").mkdir(parents=True)
            (tree / "modules").mkdir()
            shutil.copy(self.kernel / "userland/bin/busybox" if self.arm64 else "/bin/busybox", tree / "bin")
            shutil.copy(HERE / "init", tree)
            plan = subprocess.run(["/sbin/modprobe", "-d", self.kernel / "root", "-S", self.release, "-aq",
                                   "--show-depends", *BOOT_MODULES], capture_output=True, text=True).stdout
            modules = dict.fromkeys(line[7:].strip() for line in plan.splitlines() if line.startswith("insmod "))
            for number, module in enumerate(modules):
                data = Path(module).read_bytes()
                (tree / f"modules/{number:02}.ko").write_bytes(lzma.decompress(data) if module.endswith(".xz") else data)
            subprocess.run("find . | cpio -o -H newc -R 0:0 --quiet >../cpio", shell=True, cwd=tree, check=True)
            Path(scratch, "cpio").rename(path)
        return path

    def _hardware(self, pause):
        """All that the guest can see of the machine, and so all that a saved state depends on."""
        o = self.options
        devices = ["-smp", str(o.cpus), "-m", o.mem, "-nodefaults", "-display", "none", "-no-reboot", "-nic", "none",
                   "-kernel", str(self.kernel / "image"), "-initrd", str(self.initramfs),
                   *(["-device", "virtio-blk-pci,drive=scratch"] if o.disk else [])]
        cmdline = f"loglevel=5 panic=-1 oops=panic cryptomgr.notests {'etap_pause=1 ' if pause else ''}{o.cmdline}"
        if self.arm64:
            return ["qemu-system-aarch64", "-M", "virt,gic-version=3", "-accel", "tcg,thread=multi", "-cpu", "neoverse-n1",
                    *devices, "-append", f"console=ttyAMA0 {cmdline}"]
        accelerator = {
            "tcg": ["-accel", "tcg,thread=multi", "-cpu", "max,-la57"],
            "icount": ["-accel", "tcg", "-icount", "shift=0,sleep=off", "-cpu", "max,-la57"],
            "kvm": ["-accel", "kvm", "-cpu", "host"],
        }[o.accel]
        return ["qemu-system-x86_64", "-M", "q35,sata=off,smbus=off,i8042=off", *accelerator, *devices,
                "-device", "vmgenid", "-append", f"console=ttyS0 tsc=reliable no_timer_check {cmdline}"]

    def _backends(self, shares, terminal):
        folders = {"usr": self.userland / "usr", "etc": self.userland / "etc",
                   "kernel": self.options.root or self.kernel / "root", "job": self.job, **shares}
        words = ["-serial", f"file:{self.job}/console"]
        words += ["-chardev", "stdio,id=terminal,signal=off", "-serial", "chardev:terminal"] if terminal else ["-serial", "null"]
        words += ["-serial", f"unix:{quote(self.job)}/pause,server=on,wait=off",
                  "-monitor", f"unix:{quote(self.job)}/monitor,server=on,wait=off"]
        for tag, path in folders.items():
            mode = ",readonly=on" if tag in ("usr", "etc", "kernel") else ""
            words += ["-virtfs", f"local,path={quote(path)},mount_tag={tag},security_model=none,multidevs=remap{mode}"]
        if self.options.disk:
            size, limits = self.options.disk
            with open(self.job / "disk", "wb") as disk:
                disk.truncate(size)
            throttle = "".join(f",throttling.{name}-total={value}" for name, value in limits.items())
            words += ["-drive", f"file={quote(self.job)}/disk,format=raw,if=none,id=scratch,cache=unsafe{throttle}"]
        return words

    def _spawn(self, words, terminal=False):
        # QEMU must not outlive a launcher that is killed.
        return subprocess.Popen(["setpriv", "--pdeathsig", "KILL", *words],
                                stdin=None if terminal else subprocess.DEVNULL)

    def _connect(self, qemu, name):
        while qemu.poll() is None:
            peer = socket.socket(socket.AF_UNIX)
            try:
                peer.connect(str(self.job / name))
                peer.settimeout(BOOT_LIMIT)
                return peer
            except OSError:
                peer.close()
                time.sleep(0.01)
        raise MachineError("QEMU did not start")

    @staticmethod
    def _read_until(peer, end):
        text = b""
        while end not in text:
            more = peer.recv(4096)
            if not more:
                raise MachineError("the guest stopped while booting")
            text += more
        return text

    def _await(self, monitor, question, answer):
        """Asks QEMU's monitor until its reply holds the answer."""
        while True:
            monitor.sendall(question + b"\n")
            reply = self._read_until(monitor, b"(qemu) ")
            if answer in reply:
                return
            if b"failed" in reply:
                raise MachineError(f"QEMU could not save the machine: {reply[-200:]!r}")
            time.sleep(0.02)

    def _monitor(self, qemu):
        monitor = self._connect(qemu, "monitor")
        self._read_until(monitor, b"(qemu) ")
        return monitor

    def _save(self, shares, state):
        """Boots as far as init's pause, and keeps the machine's state and its console so far."""
        qemu = self._spawn(self._hardware(True) + self._backends(shares, False))
        draft = state.with_suffix(".draft")
        try:
            with self._connect(qemu, "pause") as pause, self._monitor(qemu) as monitor:
                self._read_until(pause, b"paused")
                for command in ("stop", "migrate_set_parameter max-bandwidth 100G",
                                f"migrate -d \"exec:cat >'{draft}' && mv '{draft}' '{state}'\""):
                    self._await(monitor, command.encode(), b"")
                self._await(monitor, b"info migrate", b"completed")
                shutil.copy(self.job / "console", state.with_suffix(".console"))
                monitor.sendall(b"quit\n")
                qemu.wait(BOOT_LIMIT)
        finally:
            qemu.kill()
            qemu.wait()
        for old in sorted(self.kernel.glob("*.state"), key=os.path.getmtime)[:-SAVED_STATES_KEPT]:
            old.unlink()

    @contextlib.contextmanager
    def running(self, shares, terminal):
        """Starts the job, and gives QEMU's process."""
        # Counting instructions skips idle time, so that machine cannot wait to be saved.
        resume = self.options.accel == "tcg" and not self.options.cold and not self.arm64
        words = self._hardware(resume)
        if resume:
            # The guest has measured this host's counter, so a state lasts only until the host reboots.
            host = Path("/proc/sys/kernel/random/boot_id").read_text(), os.stat(shutil.which(words[0])).st_mtime
            state = self.kernel / f"{digest(words, host, self.options.disk and self.options.disk[0])}.state"
            if not state.exists():
                self._save(shares, state)
            state.touch()
            self.boot_log = state.with_suffix(".console").read_text(errors="replace")
            words += ["-incoming", f"exec:cat '{state}'"]
        qemu = self._spawn(words + self._backends(shares, terminal), terminal)
        try:
            with contextlib.ExitStack() as stack:
                if resume:
                    monitor = stack.enter_context(self._monitor(qemu))
                    self._await(monitor, b"info status", b"paused\r")
                    self._await(monitor, b"cont", b"")
                    stack.enter_context(self._connect(qemu, "pause")).sendall(b"\n")
                yield qemu
        finally:
            qemu.kill()
            qemu.wait()
