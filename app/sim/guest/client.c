/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "guest/client.h"

/* A connection for each call leaves no descriptor for a test's leak check to find. */
uint64_t
control_call(struct control_request request, const void *input, size_t input_bytes, void *output)
{
	const struct sockaddr_un address = {AF_UNIX, CONTROL_SOCKET};
	struct control_request *packet = malloc(sizeof(request) + input_bytes);
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	uint64_t *reply = NULL, value;
	uint32_t length;

	if (packet != NULL &&
	    connect(fd, (const struct sockaddr *)&address, sizeof(address)) == 0) {
		*packet = request;
		if (input != NULL)
			memcpy(packet + 1, input, input_bytes);
		if (packet_send(fd, packet, sizeof(request) + input_bytes))
			reply = packet_receive(fd, &length);
	}
	if (reply == NULL) {
		perror("pinion-sim: cannot reach the cards, as a guest of --kernel linux could");
		abort();
	}
	value = reply[0];
	if (value == CONTROL_NO_CARD) {
		fprintf(stderr, "pinion-sim: there is no card %u to control\n", request.card);
		abort();
	}
	if (output != NULL)
		memcpy(output, reply + 1, length - sizeof(value));
	free(reply);
	free(packet);
	close(fd);
	return value;
}
