/* SPDX-License-Identifier: BSD-3-Clause */

#include <ctype.h>
#include <pthread.h>
#include <stdarg.h>

#include "flow/engine/intern.h"
#include "flow/parse/parser.h"

#define MESSAGE_ROOM 256

static int
compare_texts(const void *left, const void *right)
{
	return strcmp(left, right);
}

/*
 * An application may keep a message for as long as it likes, so none is ever freed. They are made
 * of our own words only, and thus few.
 */
static const char *
keep(const char *text)
{
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	static void *texts;
	const char *kept;

	pthread_mutex_lock(&mutex);
	kept = pinion_intern(&texts, text, strlen(text) + 1, compare_texts);
	pthread_mutex_unlock(&mutex);
	return kept != NULL ? kept : "no memory";
}

int
pinion_flow_error(struct rte_flow_error *error, int code, const char *format, ...)
{
	char text[MESSAGE_ROOM];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	return rte_flow_error_set(error, code, RTE_FLOW_ERROR_TYPE_UNSPECIFIED, NULL, keep(text));
}

int
pinion_refuse(const struct pinion_parser *parser, int code, const char *format, ...)
{
	const bool action = parser->action != NULL;
	const uintptr_t type = action ? (uintptr_t)parser->action->type : parser->item->type;
	const char *name = NULL;
	char text[MESSAGE_ROOM];
	va_list arguments;
	int length;

	/* DPDK's table of names has gaps, at which its other conversion crashes. */
	rte_flow_conv(action ? RTE_FLOW_CONV_OP_ACTION_NAME_PTR : RTE_FLOW_CONV_OP_ITEM_NAME_PTR,
		      &name, sizeof(name), (const void *)type, NULL);
	length = snprintf(text, sizeof(text), "%s %s: ", action ? "action" : "item",
			  name != NULL ? name : "of an unknown type");
	/* As testpmd spells it. */
	for (int i = 0; i < length; i++)
		text[i] = (char)tolower((unsigned char)text[i]);
	va_start(arguments, format);
	vsnprintf(text + length, sizeof(text) - length, format, arguments);
	va_end(arguments);
	return rte_flow_error_set(parser->error, code,
				  action ? RTE_FLOW_ERROR_TYPE_ACTION : RTE_FLOW_ERROR_TYPE_ITEM,
				  action ? (const void *)parser->action : parser->item, keep(text));
}
