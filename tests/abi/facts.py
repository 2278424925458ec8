#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Prints what programs rely on in the public headers and in a libetap.so, one fact a line.

A fact is "HEADER NAME = VALUE", or ">=" for the size of a struct that may grow at its end.
"""
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# Structs of these headers sit in arrays or carry no size. All others are record payloads, whose
# readers go by the record's length.
RIGID = re.compile(r"ioctl|tables|layout|totals|names|control|reader|site|^etap\.h|^mach/")
# Only BPF programs include the first; what they share with the module is in the uapi. The second
# is compiled into the module and the tools, and programs read the event table instead.
LEFT_OUT = ("bpf.h", "catalog.h", "exchange.h", "rules.h")
UNBOUND = re.compile(r"reserved|^pad|^unused|_H$|_NR$|^ETAP_NR_|_COUNT$")


def output(*command, text=None, check=True):
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=check).stdout


class Headers:
    def __init__(self, folders):
        self.paths = {str(path): str(path.relative_to(folder)) for folder in folders
                      for path in sorted(folder.rglob("*.h")) if path.name not in LEFT_OUT}
        self.flags = [f"-I{folder}" for folder in folders]
        self.source = "".join(f'#include "{path}"\n' for path in self.paths)
        self.texts, self.numbers = [], []
        self._read_macros()
        self._read_declarations()

    def _read_macros(self):
        header = None
        for line in output("gcc", *self.flags, "-E", "-dD", "-xc", "-", text=self.source).splitlines():
            if match := re.match(r'# \d+ "(.*)"', line):
                header = self.paths.get(match[1])
            elif header and (match := re.match(r"#define (\w+)(\(.*?\))? (.*)", line)):
                name, parameters, body = match.groups()
                if UNBOUND.search(name) or "__" in name or name.endswith("_"):
                    continue
                if parameters:
                    self.texts.append(f"{header} {name} = macro({re.sub(r'[a-zA-Z_0-9]+', '_', parameters[1:-1])})")
                elif body.startswith('"'):
                    self.texts.append(f"{header} {name} = {body}")
                elif body:
                    self.numbers.append((f"{header} {name} =", name))

    def _read_declarations(self):
        # Preprocessed first, a declaration's offset in the text tells its header.
        text = output("clang", *self.flags, "-E", "-xc", "-", text=self.source)
        marks = [(match.start(), match[1]) for match in re.finditer(r'(?m)^# \d+ "(.*)"', text)]
        tree = json.loads(output("clang", "-w", "-fsyntax-only", "-Xclang", "-ast-dump=json", "-xcpp-output", "-", text=text))
        for node in tree["inner"]:
            offset = node["loc"].get("offset", 0)
            header = self.paths.get(next((path for start, path in reversed(marks) if start < offset), None))
            if not header:
                continue
            kind, name = node["kind"], node.get("name")
            if kind == "EnumDecl":
                self.numbers += [(f"{header} {item['name']} =", item["name"]) for item in node.get("inner", [])
                                 if not UNBOUND.search(item["name"])]
            elif kind == "RecordDecl" and name and node.get("completeDefinition"):
                fields = list(self._fields(node))
                grows = not RIGID.search(header) or fields[0]["name"] == "size"
                self.numbers.append((f"{header} sizeof({name}) {'>=' if grows else '='}", f"sizeof({node['tagUsed']} {name})"))
                for field in fields:
                    self._add_field(header, f"{node['tagUsed']} {name}", field)
            elif kind in ("FunctionDecl", "VarDecl", "TypedefDecl") and node.get("storageClass") != "static":
                self.texts.append(f"{header} {name} = {node['type']['qualType']}")

    def _fields(self, record):
        for node in record.get("inner", []):
            if node["kind"] == "RecordDecl" and not node.get("name"):
                yield from self._fields(node)
            elif node["kind"] == "FieldDecl" and node.get("name"):
                yield node

    def _add_field(self, header, record, field):
        if not UNBOUND.search(field["name"]):
            kind = re.sub(r" \(unnamed.*", "", field["type"]["qualType"])
            self.numbers.append((f"{header} {record.split()[1]}.{field['name']} = {kind} at",
                                 f"__builtin_offsetof({record}, {field['name']})"))

    def facts(self, *flags):
        """A macro that is no number, such as an attribute, does not compile here and is left out."""
        numbers = self.numbers
        with tempfile.TemporaryDirectory() as scratch:
            while True:
                body = "".join(f'#line {n + 1} "fact"\n__builtin_printf("%lld\\n", (long long)({expression}));\n'
                               for n, (_, expression) in enumerate(numbers))
                done = subprocess.run(["gcc", *self.flags, *flags, "-w", "-ftrack-macro-expansion=0", "-xc", "-", "-o",
                                       f"{scratch}/facts"], input=f"{self.source}int main(void) {{\n{body}}}",
                                      stderr=subprocess.PIPE, text=True)
                if not done.returncode:
                    break
                bad = re.search(r"(?m)^fact:(\d+):\d+: error", done.stderr) or sys.exit(done.stderr)
                numbers = numbers[:int(bad[1]) - 1] + numbers[int(bad[1]):]
            values = output(f"{scratch}/facts").split()
        return sorted({*self.texts, *(f"{start} {value}" for (start, _), value in zip(numbers, values))})


def exported(library):
    """Each function or variable, as NAME@@VERSION."""
    return [line.split()[2] for line in output("nm", "-D", "--defined-only", library).splitlines() if " A " not in line]


def facts(library, folders=(ROOT / "uapi", ROOT / "lib/etap/include")):
    return Headers(folders).facts() + [f"libetap.so.1 {name.replace('@@', '@')} = exported" for name in exported(library)]


def broken(promised, present):
    """The promised facts that no longer hold. A header's layouts are free once its version has changed."""
    def parsed(lines):
        return {name: (header, sign, value) for header, name, sign, value in (line.split(" ", 3) for line in lines)}

    old, new = parsed(promised), parsed(present)
    free = "etap/layout.h" if old.get("ETAP_LAYOUT_VERSION") != new.get("ETAP_LAYOUT_VERSION") else None
    for name, (header, sign, value) in old.items():
        now = new.get(name, (None, None, "gone"))[2]
        grew = now == "macro(...)" and value == "macro(_)" or sign == ">=" and now.isdigit() and int(now) > int(value)
        if header != free and now != value and not grew:
            yield f"{header}: {name} was {value}, and is {now}"


if __name__ == "__main__":
    print(*facts(sys.argv[1]), sep="\n")
