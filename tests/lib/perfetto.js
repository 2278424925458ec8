// SPDX-License-Identifier: MIT
// Runs SQL in Perfetto's own trace processor, the WebAssembly one of its web UI.
// Usage: node perfetto.js UI_FOLDER TRACE SQL...; prints the rows of each query as one JSON line.
"use strict";
const fs = require("fs");
const vm = require("vm");

const [folder, tracePath, ...queries] = process.argv.slice(2);
const APPEND = 1, FINALIZE = 2, QUERY = 3;

function varint(number) {
	const bytes = [];
	for (; number >= 128; number >>>= 7)
		bytes.push(number | 128);
	return Buffer.from([...bytes, number]);
}

const nested = (field, bytes) => Buffer.concat([varint(field * 8 + 2), varint(bytes.length), bytes]);

function readVarint(cursor) {
	let value = 0n;
	for (let shift = 0n; ; shift += 7n) {
		const byte = cursor.bytes[cursor.at++];
		value |= BigInt(byte & 127) << shift;
		if (byte < 128)
			return BigInt.asIntN(64, value);
	}
}

// The length-delimited values of one field. The replies hold only those and varints.
function fields(bytes, wanted) {
	const cursor = { bytes, at: 0 }, found = [];
	while (cursor.at < bytes.length) {
		const tag = Number(readVarint(cursor)), size = Number(readVarint(cursor));
		if (tag % 8 !== 2)
			continue;
		if (tag >> 3 === wanted)
			found.push(bytes.subarray(cursor.at, cursor.at + size));
		cursor.at += size;
	}
	return found;
}

// The engine expects to be a web worker that fetches its WebAssembly.
globalThis.self = globalThis;
globalThis.location = { href: "" };
globalThis.importScripts = () => {};
globalThis.XMLHttpRequest = class {
	open() {}
	send() {
		this.response = fs.readFileSync(`${folder}/trace_processor.wasm`);
	}
};
vm.runInThisContext(fs.readFileSync(`${folder}/engine_bundle.js`, "utf8"));

let replies = [], sequence = 0;
const port = { postMessage: (bytes) => replies.push(Buffer.from(bytes)) };
self.onmessage({ data: port });

function call(method, argument = Buffer.alloc(0)) {
	const head = [varint(8), varint(sequence++), varint(16), varint(method)];
	replies = [];
	port.onmessage({ data: nested(1, Buffer.concat([...head, argument])) });
	return fields(Buffer.concat(replies), 1);
}

function check(result) {
	for (const error of fields(result, 2).filter((text) => text.length))
		throw new Error(error.toString());
}

// Each cell is kept as JSON text, as a JavaScript number cannot hold 64 bits.
function cells(batch) {
	const packed = (field) => Buffer.concat(fields(batch, field));
	const integers = { bytes: packed(2), at: 0 }, doubles = packed(3);
	const strings = new TextDecoder("utf-8", { fatal: true }).decode(packed(5)).split("\0");
	let double = 0, string = 0;
	return [...packed(1)].map((type) =>
		type === 2 ? String(readVarint(integers)) :
		JSON.stringify(type === 3 ? doubles.readDoubleLE(8 * double++) :
			       type === 4 ? strings[string++] : null));
}

function query(sql) {
	const results = call(QUERY, nested(103, nested(1, Buffer.from(sql)))).flatMap((r) => fields(r, 203));
	results.forEach(check);
	const width = fields(results[0], 1).length, rows = [];
	const all = results.flatMap((result) => fields(result, 3)).flatMap(cells);
	for (let at = 0; at < all.length; at += width)
		rows.push(`[${all.slice(at, at + width)}]`);
	return `[${rows}]`;
}

setImmediate(() => {
	call(APPEND, nested(101, fs.readFileSync(tracePath))).flatMap((r) => fields(r, 201)).forEach(check);
	call(FINALIZE);
	for (const sql of queries)
		console.log(query(sql));
});
