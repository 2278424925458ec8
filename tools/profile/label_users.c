// SPDX-License-Identifier: MIT
/* Names the users of labels, and decides whose label a bare name means. */
#include "profile/label_users.h"

#include <pwd.h>
#include <stdio.h>
#include <unistd.h>

#include "util/cli.h"
#include "util/out.h"

const char *label_user_name(char name[USER_NAME_SIZE], uint32_t uid)
{
	const struct passwd *user = uid ? getpwuid(uid) : NULL;

	if (user || !uid)
		snprintf(name, USER_NAME_SIZE, "%s", user ? user->pw_name : "root");
	else
		snprintf(name, USER_NAME_SIZE, "%u", uid);
	return name;
}

uint32_t label_user_parse(const char *option, const char *text)
{
	const struct passwd *user = getpwnam(text);

	if (user)
		return user->pw_uid;
	if (*text < '0' || *text > '9')
		cli_usage("%s: there is no user '%s'; give a name or a uid", option, text);
	return (uint32_t)cli_count(option, text, 0, UINT32_MAX);
}

static void keep_user(struct profile *profile, uint32_t uid)
{
	struct intern before = profile->stacks;

	profile->stacks = (struct intern){ 0 };
	profile->samples = 0;
	for (uint32_t id = 1; id <= before.count; id++) {
		const struct profile_stack *stack = intern_key(&before, id);

		if (stack->label_uid == uid)
			profile_add_stack(profile, stack, *intern_value(&before, id));
	}
	intern_free(&before);
}

static uint32_t uid_at(const struct intern *users, uint32_t id)
{
	return *(const uint32_t *)intern_key(users, id);
}

/* Returns the user's number in @users, or 0. */
static uint32_t choose_user(const struct intern *users)
{
	const uint32_t own = geteuid(), root = 0;

	if (users->count == 1)
		return 1;
	return intern_find(users, &own, sizeof(own)) ?: intern_find(users, &root, sizeof(root));
}

int label_keep_one_user(struct profile *profile, const char *label)
{
	struct intern users = { 0 };
	struct out others;
	uint32_t chosen;
	int status = 0;

	for (uint32_t id = 1; id <= profile->stacks.count; id++)
		profile_intern(&users, &profile_stack(profile, id)->label_uid, sizeof(uint32_t));
	chosen = choose_user(&users);
	out_memory(&others);
	for (uint32_t id = 1; id <= users.count; id++)
		if (id != chosen)
			out_printf(&others, "%s%s", out_size(&others) ? ", " : "",
				   LABEL_USER(uid_at(&users, id)));
	if (users.count > 1 && !chosen) {
		status = cli_error("several users have a label '%s' (%s); choose with --label-user",
				   label, out_string(&others));
	} else if (users.count > 1) {
		cli_note("this is the label '%s' of %s; for that of %s, give --label-user", label,
			 LABEL_USER(uid_at(&users, chosen)), out_string(&others));
		keep_user(profile, uid_at(&users, chosen));
	} else if (chosen && uid_at(&users, chosen) && uid_at(&users, chosen) != geteuid()) {
		cli_note("the label '%s' was set by %s", label, LABEL_USER(uid_at(&users, chosen)));
	}
	out_close(&others);
	intern_free(&users);
	return status;
}
