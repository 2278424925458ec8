// SPDX-License-Identifier: MIT
// An HTTP server: /compute blocks its event loop, and /sleep answers from a timer.
function compute(ms) {
	let sum = 0;
	for (const until = Date.now() + ms; Date.now() < until;)
		for (let i = 0; i < 1e4; i++)
			sum += Math.sqrt(i);
	return sum;
}

compute(100);
require('http').createServer((request, response) => {
	if (request.url == '/compute')
		compute(700);
	if (request.url == '/sleep')
		setTimeout(() => response.end('ok'), 600);
	else
		response.end('ok');
}).listen(8000, '127.0.0.1');
