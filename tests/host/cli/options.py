# SPDX-License-Identifier: MIT
"""Help, manual pages, hints and completion agree with the table of options."""
import re

from etaptest import ROOT, equal, run

names = re.findall(r"(?m)^  (?!etap )([a-z]+) ", run("etap", "--help").stdout)
commands = {f"etap {name}": ["etap", name] for name in names} | {"etapd": ["etapd"], "etapctl": ["etapctl"]}
# For each command: spelling -> (the option's own name, its letter, its value).
table = {name: {row[0]: row[1:] for row in (line.split("\t") for line in run(*words, "--list-options").stdout.splitlines())}
         for name, words in commands.items()}
takes = {name: set(rows) | {letter for _, letter, _ in rows.values()} for name, rows in table.items()}
takes["etapdump"] = takes["etap dump"]
problems = []
LONG = r"(?<![\w-])--[a-z][a-z-]*[a-z]"
OPTION = rf"{LONG}|(?<![\w\]-])-[a-zA-Z](?![\w-])"
COMMAND = r"(?<![\w/.-])(" + "|".join(sorted(takes, key=len, reverse=True)) + r")(?![\w(.-])"


def check_command_lines(text, where):
    """Checks each `etap COMMAND OPTION...` in a text, and returns the text without them."""
    def check(match):
        own = re.split(r" -- | label ", match[2])[0]
        problems.extend(f"{where}: {match[1]} has no {option}" for option in re.findall(OPTION, own)
                        if option not in takes[match[1]])
        return ""
    return re.sub(COMMAND + r"((?: (?!etap)[^ \n`;|&)#]+)*)", check, text)


for name, rows in table.items():
    letters = [letter for letter in dict(row[:2] for row in rows.values()).values() if letter != "-"]
    equal(len(letters), len(set(letters)), f"the number of {name}'s letters")
    own = {row[0] for row in rows.values()} - {"--help", "--version"}
    usage = run(*commands[name], "--help").stdout
    equal(set(re.findall(rf"(?m)^  (?:-\w, |    )({LONG})", usage)) - {"--help", "--version"}, own, f"{name}'s help")
    problems += [f"{name} --help names {option}" for option in re.findall(LONG, check_command_lines(usage, name))
                 if option not in takes[name]]

    page = ROOT / f"docs/man/{name.replace(' ', '-')}.1"
    if not page.exists():
        continue
    text = page.read_text().replace("\\-", "-").replace("\\fP", " ")
    shown = set(re.findall(OPTION, " ".join(re.findall(r"(?m)^\.T[PQ]\n\.\w+ (-.*)", text))))
    sharers = [name, *(f"etap {other}" for other in re.findall(r"[ ,]etap-(\w+)", re.search(r"NAME\n(.*)", text)[1]))]
    problems += [f"{page.name} lacks {option}" for option in (own | {rows[option][1] for option in own}) - shown - {"-"}]
    problems += [f"{page.name} has {option}" for option in shown.difference(*(takes[sharer] for sharer in sharers))]

for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
    for code in re.findall(r"(?ms)^```sh.*?^```|`[^`\n]+`", page.read_text()):
        check_command_lines(code, page.name)
for page in ROOT.glob("docs/man/*.1"):
    for code in re.findall(r"(?ms)^\.EX.*?^\.EE", page.read_text()):
        check_command_lines(code.replace("\\-", "-"), page.name)

# What makes sense for a kind of command is there in all of that kind.
READERS = "dump why spy stat locks leaks prof export report".split()
for name in READERS:
    wanted = {"-d", "-n", "-p", "--top", "--tid", "--comm", "--buffer-size", "--from", "--to", "--since", "--until"}
    equal(wanted - takes[f"etap {name}"], set(), f"what {name} lacks")
    assert "-- COMMAND" in run("etap", name, "--help").stdout, name
for name in "etap record", "etap why", "etap prof", "etap report", "etapd":
    equal({"-F", "--rate", "--sample"} - takes[name], set(), f"what {name} lacks")

# A hint is the part of a message after its semicolon. It must suit each command that can reach its function, unless
# that function asks cli_takes() about the option, or reads it.
STRING = r'"((?:[^"\\\n]|\\.)*)"'
local, public, entries = {}, {}, {}
for source in ROOT.glob("tools/**/*.c"):
    code = re.sub(r'"\s+"', "", re.sub(r"(?s)/\*.*?\*/|'\\?.'|^//.*?\n", "", source.read_text()))
    for match in re.finditer(r"(?ms)^(\w[^;{}#]*?)(\w+)(?:\([^;{}]*\)\n|(?:\[\w*\])? = )\{.*?^\}", code):
        local[source, match[2]] = match[0]
        if not match[1].startswith("static"):
            public[match[2]] = source
    entries |= {f"etap {name}": (source, main) for name, main in re.findall(r"(?s)ETAP_COMMAND\((\w+),.*?(\w+_main)\);", code)}
    if "\nint main(" in code:
        entries[source.parent.name] = source, "main"
# A reader records through this, but with none of the options that the recorder's hints are about.
del public["recorder_run_for"], public["main"]
words = {place: set(re.findall(r"\w+", re.sub(STRING, "", code))) for place, code in local.items()}


def reach(entry):
    found, queue = set(), [entry]
    while queue:
        place = queue.pop()
        if place in local and place not in found:
            found.add(place)
            queue += [(place[0] if (place[0], word) in local else public.get(word), word) for word in words[place]]
    return found


ids = re.findall(r'(?m)^OPTION\((\w+), "([\w-]+)"', (ROOT / "tools/util/option_table.h").read_text())
hints = 0
for name in table:
    for source, function in reach(entries[name]):
        for text in re.findall(STRING, local[source, function]):
            if "-" not in text or "\\n" in text[:-2] or "{" in text:
                continue
            asked = {f"--{option}" for word, option in ids if f"OPT_{word}" in words[source, function]}
            for option in re.findall(LONG, check_command_lines(text, source.name).partition("; ")[2]):
                hints += 1
                if option not in takes[name] | asked:
                    problems.append(f"{function}() of {source.relative_to(ROOT)} suggests {option} to {name}")
assert hints > 20, hints


def completions(*words):
    return run("bash", "-c", '. "$0"; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _etap; echo "${COMPREPLY[@]}"',
               ROOT / "system/etap.bash", *words).stdout.split()


for name in "etap why", "etapd", "etapctl":
    equal(set(completions(*commands[name], "--")), {row[0] for row in table[name].values()}, f"{name}'s completions")
equal(completions("etap", "export", "-f", ""), ["perfetto", "ctf", "otlp"])
equal(completions("etap", "prof", "--by", "l"), ["label", "line"])
assert "1" in completions("etap", "why", "-p", "")
assert not problems, "\n" + "\n".join(sorted(set(problems)))
