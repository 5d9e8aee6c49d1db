/* SPDX-License-Identifier: BSD-3-Clause */

#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <rte_string_fns.h>

#include "device/bond.h"

/* Counts the matches of a pattern below a folder. `first` gets the true path of one, if any. */
static size_t
find(const char *folder, const char *pattern, char first[PATH_MAX])
{
	char whole[2 * PATH_MAX];
	glob_t found;
	size_t count;

	snprintf(whole, sizeof(whole), "%s/%s", folder, pattern);
	if (glob(whole, 0, NULL, &found) != 0)
		return 0;
	count = first == NULL || realpath(found.gl_pathv[0], first) != NULL ? found.gl_pathc : 0;
	globfree(&found);
	return count;
}

bool
pinion_bond_find(const char *function, char name[IF_NAMESIZE])
{
	char bond[PATH_MAX];

	return find(function, "net/*/master/bonding/..", bond) != 0 &&
	       rte_strscpy(name, basename(bond), IF_NAMESIZE) > 0;
}

/*
 * The device's name is no sign, as udev may change it. A bond that the card knows nothing of, such
 * as one across two cards, leaves each function its verbs device.
 */
bool
pinion_bond_find_served(const char *function, char name[IF_NAMESIZE])
{
	char bond[PATH_MAX];

	return find(function, "net/*/master/bonding/..", bond) != 0 &&
	       find(bond, "lower_*/device/mlx5_core.eth.*", NULL) > 1 &&
	       find(bond, "lower_*/device/infiniband/*", NULL) == 1 &&
	       pinion_bond_find(function, name);
}
