# SPDX-License-Identifier: MIT
"""Joins that are hard, one made-up case each: what is certain, what is a guess, and what is not joined."""
import random
import struct
from pathlib import Path

from _paths import spent, why
from etaptest import SEED, equal, rows, run
from fleet import DNS, HOUR, MS, OVERFLOW, OVERLAPS, POLL, REDIS, STREAM, UDP, US, Link, Machine, call
from synthetic import HOSTILE, SHOWN

chance = random.Random(SEED)
A, B, C = 1, 2, 3


def pair(**server):
    one, two = Machine("one", (10, 0, 0, 1)), Machine("two", (10, 0, 0, 2), 3 * HOUR, **server)
    for tid in (A, B, C):
        one.start(tid, f"client{tid}")
        one.wake(US, tid)
        two.start(tid, f"server{tid}")
    return one, two


def napping(machine, ns, tid=A):
    return lambda time: machine.nap(time, tid, ns)


def calls(*machines):
    """Those of the first, in order of time."""
    found = why(*(machine.save() for machine in machines))
    return sorted((request for request in found if request["host"] == machines[0].host and request["client"]["pid"]),
                  key=lambda request: (request["time"], request["request"]))


def served(request):
    """What the server's own recording says of the request that a call was joined to."""
    return rows("etap", "why", "--json", "--request", request["join"]["request"] // 10, "two.etap")[0]


def behind_a_call_to_a_third_machine():
    one, two = pair()
    three = Machine("three", (10, 0, 0, 3), HOUR)
    three.start(A, "store")
    hog, victim, inner = Link(chance, one, two), Link(chance, one, two), Link(chance, two, three)
    end = call(hog, MS, A, A, lambda time: call(inner, time, A, A, napping(three, 500 * MS)), operations=[("GET /all", 0)])
    victim.client.ask(100 * MS, B)
    two.wake(end - 50 * US, A)
    victim.server.read(end, A, arrived=100 * MS + 50 * US)
    victim.server.answer(end + US, A)
    victim.client.read(end + 51 * US, B)
    first, second = calls(one, two, three)
    culprit = second["culprit"]
    equal((culprit["comm"], culprit["host"], culprit["doing"]), ("store", "three", "timer"))
    equal((culprit["for"]["comm"], culprit["for"]["host"], culprit["request"], culprit["operation"]),
          ("client1", "one", first["request"], "GET /all"))
    assert 400 * MS < culprit["ns"] < 402 * MS, culprit


def behind_one_of_several_clients():
    """The server cannot name its clients, and still keeps its work for each apart."""
    one, two = pair()
    links = [Link(chance, one, two) for _ in range(3)]
    for tid, link in enumerate(links, A):
        link.client.ask(tid * MS, tid)
    two.wake(2 * MS, A)
    for tid, (link, (begin, end)) in enumerate(zip(links, ((4, 20), (20, 300), (300, 301))), A):
        link.server.read(begin * MS, A, arrived=(tid + 1) * MS)
        link.server.send(end * MS, A)
        link.client.read((end + 1) * MS, tid)
    culprit = calls(one, two)[2]["culprit"]
    equal((culprit["comm"], culprit["cause"], culprit["for"]["comm"], culprit["ns"]), ("server1", "queued", "client2", 296 * MS))


def many_calls_for_one_request():
    one, two = pair()
    three = Machine("three", (10, 0, 0, 3))
    three.start(A, "store")
    inner = Link(chance, two, three)

    def serve(time):
        for _ in range(500):
            time = call(inner, time + 10 * US, A, A, napping(three, MS))
        return time

    call(Link(chance, one, two), MS, A, A, serve)
    request, = calls(one, two, three)
    equal(spent(request), {("between_hosts", "one", "two"): 100 * US, ("running", "two"): 5 * MS,
                           ("between_hosts", "two", "three"): 50 * MS, ("on_timer", "three"): 500 * MS})
    assert len(request["path"]) <= 10, request["path"]


def a_request_that_the_server_takes_for_two():
    """As when it answers the end of a TLS handshake with its tickets."""
    one, two = pair()
    link = Link(chance, one, two)
    link.client.send(MS, A, 64)
    link.client.ask(MS + US, A, 100)
    link.server.read(2 * MS, A, 64)
    link.server.send(4 * MS, A)
    link.server.read(4 * MS, A, 100, arrived=2 * MS + US)
    link.server.answer(two.nap(4 * MS, A, 5 * MS), A)
    link.client.read(10 * MS, A, 80)
    request, = calls(one, two)
    equal((request["join"]["wire_ns"], request["join"]["guess"], spent(request)["on_timer", "two"]), (2 * MS, False, 5 * MS))
    equal(len(why("one.etap", "two.etap")), 1, "the requests that are listed")


def two_requests_that_the_server_takes_for_one():
    one, two = pair()
    link = Link(chance, one, two)
    link.client.ask(MS, A)
    one.wake(30 * MS, A)
    link.client.ask(30 * MS, A)
    link.server.read(2 * MS, A)
    link.server.read(two.nap(2 * MS, A, 5 * MS), A, 20, arrived=7 * MS)
    link.server.read(two.nap(7 * MS, A, 8 * MS), A, 10, arrived=15 * MS)
    link.server.read(two.nap(15 * MS, A, 8 * MS), A, 10, arrived=23 * MS)
    link.server.answer(two.nap(23 * MS, A, 17 * MS), A)
    link.client.read(41 * MS, A)
    request = calls(one, two)[-1]
    equal((request["join"]["guess"], request["join"]["wire_ns"], request["culprit"]["guess"]), (True, None, True))


def a_pipeline():
    for sends, guessed in (([3], [False] * 3), ([1, 1, 1], [True, True, False])):
        one, two = pair()
        link = Link(chance, one, two, protocol=REDIS, flags=OVERLAPS)
        numbers = iter(range(3))
        for place, count in enumerate(sends):
            link.client.send(MS + place, A, 10 * count, [("GET", next(numbers)) for _ in range(count)])
        one.sleep(MS + US, A, POLL)
        # Each end counts from when it began to watch.
        link.server.read(2 * MS, A, 30, [("GET", 7 + number) for number in range(3)])
        for number in range(3):
            link.server.send(two.nap((2 + 5 * number) * MS, A, 5 * MS), A, 5, [(None, 7 + number)])
            link.client.read((8 + 5 * number) * MS, A, 5, [(None, number)])
            one.sleep((8 + 5 * number) * MS, A, POLL)
        requests = calls(one, two)
        equal([served(request)["latency_ns"] for request in requests], [5 * MS, 10 * MS, 15 * MS])
        equal([request["join"]["guess"] for request in requests], guessed)


def streams_that_are_answered_out_of_order():
    one, two = pair()
    link = Link(chance, one, two, flags=OVERLAPS | STREAM)
    for stream in (1, 3, 5):
        link.client.send(MS + stream, A, 20, [("GET /", stream)])
    one.sleep(MS + US, A, POLL)
    link.server.read(2 * MS, A, 60, [("GET /", stream) for stream in (1, 3, 5)])
    for place, stream in enumerate((3, 5, 1)):
        link.server.send(two.nap((2 + 5 * place) * MS, A, 5 * MS), A, 5, [(None, stream)])
        link.client.read((8 + 5 * place) * MS, A, 5, [(None, stream)])
        one.sleep((8 + 5 * place) * MS, A, POLL)
    equal([(served(request)["latency_ns"], request["join"]["guess"]) for request in calls(one, two)],
          [(15 * MS, False), (5 * MS, False), (10 * MS, False)])


def datagrams():
    def ask_thrice(links, **more):
        for number, link in enumerate(links):
            call(link, (10 + 30 * number) * MS, A, A, napping(two, 5 * MS), payload=b"%d" % number,
                 **{key: value(number) for key, value in more.items()})

    def joins():
        found = [request for request in calls(one, two) if request["name"].startswith("udp")]
        for request in found:
            assert not request["join"] or served(request)["payload"] == request["payload"], request
        return [request["join"] and ("guess" if request["join"]["guess"] else "sure") for request in found]

    for nat, wanted in ((False, "sure"), (True, "guess")):
        one, two = pair()
        ask_thrice([Link(chance, one, two, 53, UDP, nat, protocol=DNS) for _ in range(3)],
                   operations=lambda number: [("A shop.test", 900 + number)])
        equal(joins(), [wanted] * 3, "queries")
    # Like datagrams of one socket are told apart only by time, and only a TCP exchange shows the clocks.
    for with_tcp, nat, wanted in ((False, False, None), (True, False, "sure"), (True, True, "guess")):
        one, two = pair()
        ask_thrice([Link(chance, one, two, 8125, UDP, nat)] * 3)
        if with_tcp:
            call(Link(chance, one, two), MS, B, B, napping(two, MS, B))
        equal(joins(), [wanted] * 3, "plain datagrams")


def a_recording_that_ends_too_soon():
    one, two = pair(covers=(0, 300 * MS))
    link = Link(chance, one, two)
    time = MS
    for nap in (MS, 500 * MS, MS):
        time = call(link, time + MS, A, A, napping(two, nap))
    two.wake(250 * MS, B)
    _, cut, later = calls(one, two)
    equal(cut["join"]["wire_ns"], None)
    equal(set(spent(cut)), {("on_timer", "two"), ("not_covered", "one", "two")})
    equal((later["join"], set(spent(later)), later["culprit"]["cause"]), (None, {("not_covered", "one", "two")}, "remote"))
    assert "Record next" not in run("etap", "why", "one.etap", "two.etap").stdout


def an_acknowledgement_that_is_lost():
    """The client sends again while the server is at work, which costs nothing."""
    one, two = pair()
    link = Link(chance, one, two)
    call(link, MS, A, A, napping(two, 500 * MS))
    link.client.resend(201 * MS)
    link.server.resend(701 * MS)
    equal(spent(calls(one, two)[0]), {("between_hosts", "one", "two"): 100 * US, ("on_timer", "two"): 500 * MS})


def a_full_listen_queue():
    one, two = pair()
    link = Link(chance, one, two)
    link.client.change(MS, A, 0, connected=False)
    one.sleep(MS, A, POLL)
    two.at(MS + 50 * US, 0, OVERFLOW, struct.pack("<IIHH", link.first[0], 16, 80, 0))
    link.client.resend(1001 * MS, syn=1)
    link.client.change(1001 * MS + 100 * US, 0, 1)
    one.wake(1001 * MS + 100 * US, A)
    link.server.change(1001 * MS + 150 * US, 0, 1)
    call(link, 1001 * MS + 200 * US, A, A, napping(two, MS))
    culprit = calls(one, two)[0]["culprit"]
    equal((culprit["cause"], culprit["host"], culprit["ns"]), ("backlog", "two", 1000 * MS))


def names_and_refusals():
    one, two = Machine(HOSTILE, (10, 0, 0, 1)), Machine(HOSTILE, (10, 0, 0, 2))
    one.start(A, "client")
    two.start(A, "server")
    call(Link(chance, one, two), MS, A, A, napping(two, 20 * MS))
    one.save("a.etap")
    two.save("b.etap")
    text = run("etap", "why", "a.etap", "b.etap").stdout
    assert f"client (1) on {SHOWN} -> server (1) on b.etap" in text and "\x1b" not in text, text
    assert "<i>" not in run("etap", "report", "-o", "-", "a.etap", "b.etap").stdout
    Path("junk.etap").write_text("no recording")
    for arguments, status, said in ((["why", "a.etap", "./a.etap"], 2, "twice"), (["why", "a.etap", "-"], 2, "files"),
                                    (["why", "a.etap", "junk.etap"], 1, "junk.etap"), (["report", "a.etap", "gone.etap"], 1, "gone.etap"),
                                    (["why", "--command", "a.etap", "b.etap"], 2, "one recording"),
                                    (["why", "--db", ".", "a.etap", "b.etap"], 2, "--db"),
                                    (["why", "a.etap", "b.etap", "--", "true"], 2, "capturing"),
                                    (["why", "--request", "77", "a.etap", "b.etap"], 1, "no request 77"),
                                    (["report", "-o", "b.etap", "a.etap", "b.etap"], 2, "recording")):
        error = run("etap", *arguments, status=status).stderr
        assert said in error, (arguments, error)


for case in (behind_a_call_to_a_third_machine, behind_one_of_several_clients, many_calls_for_one_request,
             a_request_that_the_server_takes_for_two,
             two_requests_that_the_server_takes_for_one, a_pipeline, streams_that_are_answered_out_of_order, datagrams, a_recording_that_ends_too_soon, an_acknowledgement_that_is_lost,
             a_full_listen_queue, names_and_refusals):
    print(case.__name__)
    case()
