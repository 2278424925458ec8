// SPDX-License-Identifier: MIT
/* prof_age DIR EPOCH: shrinks an epoch as etapd will once it is old. */
#include <stdio.h>

#include "profile/database.h"

int main(int argc, char **argv)
{
	struct database_error error = { "usage: prof_age DIR EPOCH" };

	if (argc == 3 && !database_compact(argv[1], argv[2], true, INT64_MAX, &error))
		return 0;
	fprintf(stderr, "%s\n", error.text);
	return 1;
}
