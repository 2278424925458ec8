# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2154
# The part of `kernel` that fetches from Debian 13 and its backports, with the compiler that each
# kernel was built by. It installs nothing, and leaves the host's apt as it is.

# Points apt at lists of its own. The host's settings, such as a proxy, hold; its hooks and pins do not.
use_debian13_lists() {
	local state=$cache/debian13-apt keys=/usr/share/keyrings/debian-archive-keyring.gpg mirror suite
	# shellcheck disable=SC2016
	mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
	[ -n "$mirror" ] || die "apt knows no Debian mirror; run apt-get update"
	mkdir -p "$state"/{lists/partial,empty}
	exec 8>"$state/lock"
	flock 8
	: >"$state/status"
	for suite in trixie trixie-backports; do
		echo "deb [arch=amd64 signed-by=$keys] $mirror $suite main"
	done >"$state/sources.list"
	cat >"$state/apt.conf" <<-END
		Dir::State "$state"; Dir::State::status "$state/status";
		Dir::Cache "$state"; Dir::Cache::pkgcache "pkgcache.bin";
		Dir::Etc::sourcelist "$state/sources.list"; Dir::Etc::sourceparts "$state/empty";
		Dir::Etc::preferences "$state/empty/none"; Dir::Etc::preferencesparts "$state/empty";
		Acquire::Languages "none"; APT::Sandbox::User "$(id -un)";
		#clear APT::Update;
		#clear DPkg;
	END
	apt=(-c "$state/apt.conf")
	apt-get "${apt[@]}" update -qq --error-on=any >&2 ||
		die "CANNOT FETCH $name: Debian 13's lists cannot be read or verified; is debian-archive-keyring current?"
}

# Prints the image package of the highest release that $name allows. Debian soon drops the headers of
# an old release, so the choice is among the headers that are still there.
choose_debian13_package() {
	local series=${name%-rt} flavour releases
	[[ $name == *-rt ]] && flavour=-rt || flavour=''
	[ "$series" = newest ] && series='[0-9]+' || series=${series#deb13-}
	releases=$(apt-cache "${apt[@]}" pkgnames linux-headers- | sed 's/^linux-headers-//' | grep -- '-amd64$' | sort -V)
	grep -E "^${series//./\\.}[.+][^-]*$flavour-amd64$" <<<"$releases" | sed -n '$s/^/linux-image-/p' | grep . ||
		die "CANNOT FETCH $name: Debian 13 has headers only for: ${releases//$'\n'/ }"
}

# Debian 13's programs need its C library, so each becomes a script that runs it by that library's loader.
run_by_own_loader() {
	local libraries=$PWD/root/usr/lib/x86_64-linux-gnu program
	while IFS= read -rd '' program; do
		cmp -sn4 "$program" /bin/sh || continue
		mv "$program" "$program.elf"
		cat >"$program" <<-END
			#!/bin/sh
			exec $libraries/ld-linux-x86-64.so.2 --library-path $libraries --argv0 "\$0" $program.elf "\$@"
		END
		chmod +x "$program"
	done < <(find "$PWD"/root/usr/{bin,libexec/gcc,lib/linux-kbuild-*} -type f -executable ! -name '*.so*' -print0)
}

# Makes `make -C kdir` find the kernel's own toolchain, and ccache if there is one.
link_toolchain() {
	local program
	mkdir tools
	for program in "$PWD"/root/usr/bin/{x86_64-linux-gnu-*,pahole}; do
		case ${program##*/} in
		*.elf) ;;
		x86_64-linux-gnu-gcc-[0-9]*)
			# shellcheck disable=SC2016
			printf '#!/bin/sh\nexec $(command -v ccache) %s "$@"\n' "$program" >"tools/${program##*/}"
			chmod +x "tools/${program##*/}"
			;;
		*) ln -s "$program" tools/ ;;
		esac
	done
	ln -s x86_64-linux-gnu-as tools/as
	sed -i -e "s#/usr/src#$PWD/root/usr/src#" -e "1i export PATH := $PWD/tools:\$(PATH)" kdir/Makefile
}

fetch_debian13() {
	local release=${package#linux-image-} parts
	[[ $PWD =~ ^[[:alnum:]/._+-]+$ ]] || die "kbuild needs a plain path, so ETAP_CACHE cannot be '$cache'"
	# Newer images come in parts. Their other dependencies only make an initramfs.
	mapfile -t parts < <(apt-cache "${apt[@]}" depends "$package" | grep -oE 'linux-(binary|modules)-[0-9].*')
	mkdir partial root
	apt-get "${apt[@]}" download -qq "$package" "${parts[@]}"
	apt-get "${apt[@]}" -o Dir::Cache::archives="$PWD" install -qqy --download-only --no-install-recommends \
		"linux-headers-$release"
	printf '%s\n' ./*.deb | xargs -P"$(nproc)" -I{} dpkg -x {} root
	rm -r ./*.deb partial lock
	[ -e root/lib ] || ln -s usr/lib root/lib
	# Reading the guest's thousands of drivers would take most of the time, and it has no such devices.
	find "root/lib/modules/$release/kernel/drivers" -mindepth 1 -maxdepth 1 \
		! -name block ! -name md ! -name net ! -name virt ! -name virtio -exec rm -r {} +
	rm -rf "root/lib/modules/$release"/kernel/{sound,drivers/net/{ethernet,wireless}}
	depmod -b root "$release"
	ln -s "root/usr/src/linux-headers-$release" kdir
	install -Dm644 kdir/.config "root/boot/config-$release"
	run_by_own_loader
	link_toolchain
	uncompress_image "$(find root -type f -name 'vmlinuz*' -print -quit)" image
	echo "$release" >release
}
