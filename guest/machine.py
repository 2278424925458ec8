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
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator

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


@dataclass
class Kernel:
    release: str
    image: Path
    root: Path  # has its boot and lib/modules
    cache: Path | None = None  # a folder in which to keep its initramfs and saved states
    arm64_root: Path | None = None  # for an arm64 kernel: has the usr, etc and bin/busybox to go with it


@dataclass
class Wire:
    """A network card that leads to one other guest. Such a machine starts stopped, until QMP says `cont`."""
    number: int  # the last byte of the card's address
    own: Path  # the sockets of the two
    other: Path


@dataclass
class Hardware:
    cpus: int
    mem: str
    # "tcg" runs CPUs at once. QEMU 7.2 can then miss the kernel's patching of its own code, which
    # "tcg-in-turn" and "icount" rule out. Or "kvm".
    accel: str
    cmdline: str = ""
    disk: tuple[int, dict[str, str]] | None = None  # bytes, and limits
    root: Path | None = None  # in place of this machine's usr and etc, and of the kernel's root
    resume: bool = False  # from a saved state, which is made if need be
    wire: Wire | None = None


@dataclass
class Share:
    """A folder of the host, under the same path."""
    path: Path
    writable: bool = True


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def quote(path: Path) -> str:
    """A comma in a QEMU option is written twice."""
    return str(path).replace(",", ",,")


class Machine:
    def __init__(self, hardware: Hardware, kernel: Kernel, folder: Path) -> None:
        """The folder is an empty one, for the job's files and QEMU's sockets."""
        self.hardware, self.kernel, self.folder = hardware, kernel, folder
        self.cache = kernel.cache or folder
        self.userland = hardware.root or kernel.arm64_root or Path("/")
        self.boot_log = ""
        self.qemu: "subprocess.Popen[bytes] | None" = None
        self.initramfs = self._make_initramfs()

    def _make_initramfs(self) -> Path:
        init = (HERE / "init").read_bytes()
        path = self.cache / f"initramfs-{digest(init, BOOT_MODULES)}"
        if path.exists():
            return path
        with tempfile.TemporaryDirectory(dir=self.cache) as scratch:
            tree = Path(scratch, "tree")
            (tree / "bin").mkdir(parents=True)
            (tree / "modules").mkdir()
            shutil.copy((self.kernel.arm64_root or Path("/")) / "bin/busybox", tree / "bin")
            shutil.copy(HERE / "init", tree)
            plan = subprocess.run(["/sbin/modprobe", "-d", self.kernel.root, "-S", self.kernel.release, "-aq",
                                   "--show-depends", *BOOT_MODULES], capture_output=True, text=True).stdout
            modules = dict.fromkeys(line[7:].strip() for line in plan.splitlines() if line.startswith("insmod "))
            for number, module in enumerate(modules):
                data = Path(module).read_bytes()
                (tree / f"modules/{number:02}.ko").write_bytes(lzma.decompress(data) if module.endswith(".xz") else data)
            subprocess.run("find . | cpio -o -H newc -R 0:0 --quiet >../cpio", shell=True, cwd=tree, check=True)
            Path(scratch, "cpio").rename(path)
        return path

    def _hardware(self, pause: bool) -> list[str]:
        """With the number of shares, all that the guest can see, and so all that a saved state depends on."""
        o = self.hardware
        devices = ["-smp", str(o.cpus), "-m", o.mem, "-nodefaults", "-display", "none", "-no-reboot", "-nic", "none",
                   "-kernel", str(self.kernel.image), "-initrd", str(self.initramfs),
                   *(["-device", "virtio-blk-pci,drive=scratch"] if o.disk else [])]
        if o.wire:
            devices += ["-device", f"virtio-net-pci,netdev=wire,romfile=,mac=52:54:00:00:00:{o.wire.number:02x}"]
        cmdline = f"loglevel=5 panic=-1 oops=panic cryptomgr.notests {'etap_pause=1 ' if pause else ''}{o.cmdline}"
        if self.kernel.arm64_root:
            return ["qemu-system-aarch64", "-M", "virt,gic-version=3", "-accel", "tcg,thread=multi", "-cpu", "neoverse-n1",
                    *devices, "-append", f"console=ttyAMA0 {cmdline}"]
        accelerator = {
            "tcg": ["-accel", "tcg,thread=multi", "-cpu", "max,-la57"],
            "tcg-in-turn": ["-accel", "tcg,thread=single", "-cpu", "max,-la57"],
            "icount": ["-accel", "tcg", "-icount", "shift=0,sleep=off", "-cpu", "max,-la57"],
            "kvm": ["-accel", "kvm", "-cpu", "host"],
        }[o.accel]
        return ["qemu-system-x86_64", "-M", "q35,sata=off,smbus=off,i8042=off", *accelerator, *devices,
                "-device", "vmgenid", "-append", f"console=ttyS0 tsc=reliable no_timer_check {cmdline}"]

    def _backends(self, shares: list[Share], terminal: bool) -> list[str]:
        root = self.hardware.root or self.kernel.root
        system = {"usr": self.userland / "usr", "etc": self.userland / "etc", "boot": root / "boot",
                  "modules": root / "lib/modules"}
        folders = {**{tag: Share(path.resolve(), writable=False) for tag, path in system.items()},
                   "job": Share(self.folder), **{f"share{number}": share for number, share in enumerate(shares)}}
        words = ["-serial", f"file:{self.folder}/console"]
        words += ["-chardev", "stdio,id=terminal,signal=off", "-serial", "chardev:terminal"] if terminal else ["-serial", "null"]
        words += ["-serial", f"unix:{quote(self.folder)}/pause,server=on,wait=off",
                  "-monitor", f"unix:{quote(self.folder)}/monitor,server=on,wait=off"]
        for tag, share in folders.items():
            mode = "" if share.writable else ",readonly=on"
            words += ["-virtfs", f"local,path={quote(share.path)},mount_tag={tag},security_model=none,multidevs=remap{mode}"]
        if self.hardware.disk:
            size, limits = self.hardware.disk
            with open(self.folder / "disk", "wb") as disk:
                disk.truncate(size)
            throttle = "".join(f",throttling.{name}-total={value}" for name, value in limits.items())
            words += ["-drive", f"file={quote(self.folder)}/disk,format=raw,if=none,id=scratch,cache=unsafe{throttle}"]
        if wire := self.hardware.wire:
            words += ["-S", "-qmp", f"unix:{quote(self.folder)}/qmp,server=on,wait=off", "-netdev",
                      f"dgram,id=wire,local.type=unix,local.path={quote(wire.own)},"
                      f"remote.type=unix,remote.path={quote(wire.other)}"]
        return words

    def _spawn(self, words: list[str], terminal: bool = False) -> "subprocess.Popen[bytes]":
        # QEMU must not outlive a launcher that is killed.
        return subprocess.Popen(["setpriv", "--pdeathsig", "KILL", *words],
                                stdin=None if terminal else subprocess.DEVNULL)

    def _connect(self, qemu: "subprocess.Popen[bytes]", name: str) -> socket.socket:
        while qemu.poll() is None:
            peer = socket.socket(socket.AF_UNIX)
            try:
                peer.connect(str(self.folder / name))
                peer.settimeout(BOOT_LIMIT)
                return peer
            except OSError:
                peer.close()
                time.sleep(0.01)
        raise MachineError("QEMU did not start")

    @staticmethod
    def _read_until(peer: socket.socket, end: bytes) -> bytes:
        text = b""
        while end not in text:
            more = peer.recv(4096)
            if not more:
                raise MachineError("the guest stopped while booting")
            text += more
        return text

    def _await(self, monitor: socket.socket, question: bytes, answer: bytes) -> None:
        """Asks QEMU's monitor until its reply holds the answer."""
        while True:
            monitor.sendall(question + b"\n")
            reply = self._read_until(monitor, b"(qemu) ")
            if answer in reply:
                return
            if b"failed" in reply:
                raise MachineError(f"QEMU could not save the machine: {reply[-200:]!r}")
            time.sleep(0.02)

    def _monitor(self, qemu: "subprocess.Popen[bytes]") -> socket.socket:
        monitor = self._connect(qemu, "monitor")
        self._read_until(monitor, b"(qemu) ")
        return monitor

    def _save(self, shares: list[Share], state: Path) -> None:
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
                shutil.copy(self.folder / "console", state.with_suffix(".console"))
                monitor.sendall(b"quit\n")
                qemu.wait(BOOT_LIMIT)
        finally:
            qemu.kill()
            qemu.wait()
        for old in sorted(self.cache.glob("*.state"), key=os.path.getmtime)[:-SAVED_STATES_KEPT]:
            old.unlink()

    def kill(self) -> None:
        """Ends the job's QEMU, if it still runs. Any thread may call it."""
        if self.qemu:
            self.qemu.kill()

    @contextlib.contextmanager
    def running(self, shares: list[Share], terminal: bool) -> Iterator["subprocess.Popen[bytes]"]:
        """Starts the job, and gives QEMU's process."""
        resume = self.hardware.resume
        words = self._hardware(resume)
        if resume:
            # The guest has measured this host's counter, so a state lasts only until the host reboots.
            host = Path("/proc/sys/kernel/random/boot_id").read_text(), os.stat(shutil.which(words[0]) or words[0]).st_mtime
            state = self.cache / f"{digest(words, host, len(shares), self.hardware.disk and self.hardware.disk[0])}.state"
            if not state.exists():
                self._save(shares, state)
            state.touch()
            self.boot_log = state.with_suffix(".console").read_text(errors="replace")
            words += ["-incoming", f"exec:cat '{state}'"]
        qemu = self.qemu = self._spawn(words + self._backends(shares, terminal), terminal)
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
