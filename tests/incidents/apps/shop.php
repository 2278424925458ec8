<?php
// SPDX-License-Identifier: MIT
// /NAME/MS does what the name says, for so long. Any other path answers at once.
[, $action, $ms] = explode('/', $_SERVER['REQUEST_URI']) + ['', '', 0];
if ($action == 'session') {
	session_id('shared');
	session_start();
}
if ($action == 'session' || $action == 'sleep')
	usleep($ms * 1000);
if ($action == 'call')
	@fsockopen('192.0.2.53', 443, timeout: $ms / 1000);
if ($action == 'locked')
	flock(fopen('lock', 'r'), LOCK_EX);
header('Content-Length: 2');
echo 'ok';
