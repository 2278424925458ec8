// SPDX-License-Identifier: MIT
// Passes each line of OTLP/JSON on standard input through OpenTelemetry's own protobuf schema, and
// fails unless it comes out the same. Usage: node otlp.js FOLDER, where npm installed that schema.
// With a FILE of protobuf after that, it prints that as OTLP/JSON instead.
"use strict";
const assert = require("assert");
const fs = require("fs");

const schema = require(`${process.argv[2]}/node_modules/@opentelemetry/otlp-transformer/build/src/generated/root.js`);
const Request = schema.opentelemetry.proto.collector.trace.v1.ExportTraceServiceRequest;
const ID_DIGITS = { traceId: 32, spanId: 16, parentSpanId: 16 };

// OTLP/JSON differs from protobuf's JSON in that ids are hex. Empty lists do not survive encoding.
function revive(key, value) {
	if (key in ID_DIGITS) {
		assert.match(value, new RegExp(`^(?!0+$)[0-9a-f]{${ID_DIGITS[key]}}$`));
		return Buffer.from(value, "hex").toString("base64");
	}
	return Array.isArray(value) && !value.length ? undefined : value;
}

if (process.argv[3]) {
	const message = Request.toObject(Request.decode(fs.readFileSync(process.argv[3])), { longs: String, bytes: String });
	const asHex = (key, value) => key in ID_DIGITS ? Buffer.from(value, "base64").toString("hex") : value;

	fs.writeFileSync(1, JSON.stringify(message, asHex));
	process.exit();
}

for (const line of fs.readFileSync(0, "utf8").trimEnd().split("\n")) {
	const given = JSON.parse(line, revive);
	const message = Request.decode(Request.encode(Request.fromObject(given)).finish());
	assert.strictEqual(Request.verify(message), null);
	assert.deepStrictEqual(Request.toObject(message, { longs: String, bytes: String }), given);
}
