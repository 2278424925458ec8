/* SPDX-License-Identifier: MIT */
/* A label belongs to the user who set it: two users' labels of one name are two labels. */
#ifndef ETAP_PROFILE_LABEL_USERS_H
#define ETAP_PROFILE_LABEL_USERS_H

#include "profile/profile.h"

#define USER_NAME_SIZE 64

/* The user's name on this machine, or else the number. */
const char *label_user_name(char name[USER_NAME_SIZE], uint32_t uid);
#define LABEL_USER(uid) label_user_name((char[USER_NAME_SIZE]){ 0 }, uid)
/* Takes a name or a number, or ends with a usage error. */
uint32_t label_user_parse(const char *option, const char *text);

/*
 * Leaves in @profile, whose stacks all have @label, those of one user: the caller, or else root, or
 * else the only one. Returns the exit status, after a message if that is not 0.
 */
int label_keep_one_user(struct profile *profile, const char *label);

#endif
