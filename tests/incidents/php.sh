#!/bin/bash
# SPDX-License-Identifier: MIT
# Apache's event workers call PHP-FPM, while another client keeps both busy with quick requests.
# session: the hog sleeps with the victim's session open, and so locked.
# upstream: the victim's script calls a host that drops the connection's packets, and gives up.
# gateway: the script waits for a file that cron-job has locked, and Apache answers 504.
# truth: session 400 php-fpm.*:(timer|lock):hog php-fpm.*:(timer|lock)
# truth: upstream 500 .*:network .*:remote
# truth: gateway 900 cron-job:|php-fpm.*:lock php-fpm.*:(?!timer|cpu)
# shellcheck source=tests/incidents/_lib.sh
. "$ROOT/tests/incidents/_lib.sh"

route_to_nowhere
alias_of cron-job sleep
flock -F lock ./cron-job 600 &
cp "$ROOT/tests/incidents/apps/shop.php" .
cat >fpm.conf <<-CONF
	error_log = $PWD/fpm.log
	[shop]
	listen = 127.0.0.1:9000
	pm = static
	pm.max_children = 4
CONF
cat >apache.conf <<-CONF
	ServerName shop
	PidFile apache.pid
	ErrorLog apache.log
	User tester
	Group nogroup
	Listen 127.0.0.1:8080
	$(for module in mpm_event authz_core env proxy proxy_fcgi; do
		echo "LoadModule ${module}_module /usr/lib/apache2/modules/mod_$module.so"
	done)
	StartServers 1
	ThreadsPerChild 8
	MinSpareThreads 1
	MaxRequestWorkers 8
	SetEnv ap_trust_cgilike_cl 1
	ProxyPass / fcgi://127.0.0.1:9000$PWD/shop.php/ timeout=1
CONF
php-fpm8.2 -n -F -R -y fpm.conf -d session.save_path="$PWD" &
apache2 -d "$PWD" -f apache.conf -DFOREGROUND &
await grep -q 'ready to handle' fpm.log
await get warm 8080/
get warm 8080/session/0 8

measure() {
	load 8080/sleep/20 1
	case $variant in
	session) behind_hog 8080/session/700 8080/session/0 ;;
	upstream) get victim 8080/call/700 ;;
	gateway) get victim 8080/locked ;;
	esac
}
record_variants
