/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * DevX: the kernel's checks, which end in an errno, and the firmware's, which end in
 * EREMOTEIO and a status in the reply.
 */

#include <netinet/in.h>
#include <sys/eventfd.h>

#include "card/cx5/layouts.h"
#include "uverbs/core/events.h"

enum {
	CAPS_GENERAL = 0,
	CAPS_ETHERNET = 1,
	PORT_TYPE_ETHERNET = 1,
	INLINE_MODE_L2 = 0,
	INLINE_MODE_ASK_VPORT = 1,
	INLINE_MODE_NONE = 2,
	VPORT_INLINES_NOTHING = 0,
	VPORT_INLINES_L2 = 1,
	MKEY_MODE_PAGES = 1,
	MKEY_ANY_QP = 0xffffff,
	TRANSLATIONS_PER_OCTWORD = 2,
	WQ_CYCLIC = 1,
	HASH_NONE = 0,
	HASH_TOEPLITZ = 2,
	RQT_CHANGE_LIST = 1,
	RQ_CHANGE_VLAN = 2,
	CQE_128_BYTES = 1,
	MAX_COUNTERS = 64,
	FIRST_EVENT_QUEUE = 0x10,
	/* The kernel's own transport domain, which the QPs of verbs use. */
	VERBS_TRANSPORT_DOMAIN = 1,
};

struct command {
	struct context *context;
	struct card *card;
	const uint8_t *in;
	size_t in_length;
	struct object *object; /* the one being made, changed or queried */
	uint8_t out[CAPABILITY_REPLY_BYTES];
};

struct operation {
	enum firmware_opcode opcode;
	enum kind kind; /* of the object that must be named, or KIND_COUNT */
	size_t in_length;
	enum firmware_status (*run)(struct command *command);
};

static uint64_t
get(const struct command *command, struct field field)
{
	uint64_t value = 0;

	for (uint32_t bit = field.offset; bit < field.offset + field.width; bit++)
		value = value << 1 | (command->in[bit / 8] >> (7 - bit % 8) & 1);
	return value;
}

static void
put(struct command *command, struct field field, uint64_t value)
{
	for (uint32_t bit = field.offset + field.width; bit-- > field.offset; value >>= 1)
		command->out[bit / 8] |= (value & 1) << (7 - bit % 8);
}

static void *
named(const struct command *command, enum kind kind, struct field field)
{
	return object_by_number(command->context, kind, get(command, field));
}

static void
put_general_capabilities(struct command *command)
{
	const struct card *card = command->card;

	put(command, CAP_LOG_MAX_QP_SIZE, LOG_MAX_QUEUE);
	put(command, CAP_LOG_MAX_QP, 17);
	put(command, CAP_LOG_MAX_CQ_SIZE, LOG_MAX_CQ);
	put(command, CAP_LOG_MAX_CQ, 17);
	put(command, CAP_RELAXED_WRITE, card_has(card, SIM_FEATURE_RELAXED_WRITE));
	put(command, CAP_RELAXED_READ, card_has(card, SIM_FEATURE_RELAXED_READ));
	put(command, CAP_LOG_MAX_MKEY, 22);
	put(command, CAP_LOG_MAX_MKEY_SIZE, 64);
	put(command, CAP_VPORTS, 1);
	put(command, CAP_PORT_TYPE, PORT_TYPE_ETHERNET);
	put(command, CAP_PORTS, 1);
	put(command, CAP_CQE_VERSION, 1);
	put(command, CAP_ETHERNET_OFFLOADS, 1);
	put(command, CAP_LOG_PAGE_SIZE, PAGE_SHIFT);
	put(command, CAP_LOG_MAX_PD, 17);
	put(command, CAP_LOG_MAX_RQT_SIZE, LOG_MAX_RQT);
	put(command, CAP_LOG_MAX_WQ_SIZE, LOG_MAX_QUEUE);
	put(command, CAP_CLOCK_MHZ, CLOCK_KHZ / 1000);
	put(command, CAP_CLOCK_KHZ, CLOCK_KHZ);
	put(command, CAP_CQE_128_COMPRESSION, card_compresses(card, true));
	if (card_has(card, SIM_FEATURE_CQE_COMPRESSION)) {
		put(command, CAP_CQE_COMPRESSION, 1);
		put(command, CAP_MAX_COMPRESSED, MAX_COMPRESSED_FRAMES);
	}
}

/* There are two ways to ask for inline headers. The cards without eMPW take the longer. */
static unsigned int
inline_mode(const struct card *card)
{
	if (card_has(card, SIM_FEATURE_HEADER_BY_POINTER))
		return INLINE_MODE_NONE;
	return card_has(card, SIM_FEATURE_EMPW) ? INLINE_MODE_L2 : INLINE_MODE_ASK_VPORT;
}

static void
put_ethernet_capabilities(struct command *command)
{
	const struct card *card = command->card;

	put(command, ETHERNET_CAP_CHECKSUM, card_has(card, SIM_FEATURE_CHECKSUM));
	put(command, ETHERNET_CAP_VLAN_STRIP, card_has(card, SIM_FEATURE_VLAN_STRIP));
	/* The tag takes the place of the inline header, which some cards cannot do without. */
	put(command, ETHERNET_CAP_VLAN_INSERT,
	    card_has(card, SIM_FEATURE_VLAN_INSERT | SIM_FEATURE_HEADER_BY_POINTER));
	put(command, ETHERNET_CAP_LOG_MAX_TSO, card_segments(card) ? LOG_MAX_TSO : 0);
	put(command, ETHERNET_CAP_INLINE_MODE, inline_mode(card));
	put(command, ETHERNET_CAP_LOG_RSS_TABLE, LOG_MAX_RQT);
	put(command, ETHERNET_CAP_KEEP_FCS, card_has(card, SIM_FEATURE_KEEP_FCS));
	put(command, ETHERNET_CAP_EMPW, card_has(card, SIM_FEATURE_EMPW));
}

/* The groups that are left at zero say that the card has none of their features. */
static enum firmware_status
query_capabilities(struct command *command)
{
	uint64_t group = get(command, IN_MODIFIER) >> 1;

	if (group == CAPS_GENERAL)
		put_general_capabilities(command);
	else if (group == CAPS_ETHERNET)
		put_ethernet_capabilities(command);
	return STATUS_OK;
}

static enum firmware_status
query_vport(struct command *command)
{
	put(command, VPORT_INLINE_MODE,
	    card_has(command->card, SIM_FEATURE_HEADER_BY_POINTER) ? VPORT_INLINES_NOTHING :
								     VPORT_INLINES_L2);
	return STATUS_OK;
}

static enum firmware_status
make_plain(struct command *command, enum kind kind)
{
	command->object = object_create(command->context, kind, sizeof(struct object), NULL);
	return STATUS_OK;
}

static enum firmware_status
make_pd(struct command *command)
{
	return make_plain(command, KIND_PD);
}

static enum firmware_status
make_transport_domain(struct command *command)
{
	return make_plain(command, KIND_TRANSPORT_DOMAIN);
}

static enum firmware_status
make_tis(struct command *command)
{
	struct object *domain = named(command, KIND_TRANSPORT_DOMAIN, TRANSPORT_DOMAIN);

	if (domain == NULL)
		return STATUS_BAD_RESOURCE;
	make_plain(command, KIND_TIS);
	object_hold(command->object, domain);
	return STATUS_OK;
}

static enum firmware_status
query_tis(struct command *command)
{
	const struct object *object = command->object;

	put(command, TIS_OUT_TRANSPORT_DOMAIN,
	    object->kind == KIND_TIS ? object->held[0]->number : VERBS_TRANSPORT_DOMAIN);
	return STATUS_OK;
}

static enum firmware_status
make_counter(struct command *command)
{
	if (command->card->numbers[KIND_COUNTER].used >= MAX_COUNTERS)
		return STATUS_OVER_LIMIT;
	command->object =
		object_create(command->context, KIND_COUNTER, sizeof(struct counter), NULL);
	return STATUS_OK;
}

static enum firmware_status
query_counter(struct command *command)
{
	struct counter *counter = (struct counter *)command->object;

	put(command, COUNTER_OUT_OF_BUFFER, counter->out_of_buffer);
	if (get(command, COUNTER_CLEAR))
		counter->out_of_buffer = 0;
	return STATUS_OK;
}

/* A key finds a byte's place in its page from the byte's address, so the two must agree. */
static bool
translation_fits(const struct command *command, const struct umem *umem, const struct pin *pin)
{
	uint64_t page = UINT64_C(1) << get(command, MKEY_LOG_PAGE_SIZE);
	uint64_t start = get(command, MKEY_START);
	uint64_t actual = get(command, MKEY_ACTUAL_OCTWORDS);
	uint64_t pages = howmany(start % page + pin->length, page);

	if (page < PAGE_BYTES || (start ^ pin->start) % page != 0 || start + pin->length < start)
		return false;
	/* The kernel gives a umem large pages only if it consists of whole ones. */
	if (page > PAGE_BYTES &&
	    (umem->page_sizes < page || (umem->pin.start | umem->pin.length) % page != 0 ||
	     backing_page_size(umem->pin.start, umem->pin.length) < page))
		return false;
	return actual >= howmany(pages, TRANSLATIONS_PER_OCTWORD) &&
	       actual <= get(command, MKEY_OCTWORDS);
}

static enum firmware_status
make_mkey(struct command *command)
{
	struct object *pd = named(command, KIND_PD, MKEY_PD);
	struct umem *umem = named(command, KIND_UMEM, MKEY_UMEM);
	bool relaxed_read = get(command, MKEY_RELAXED_READ);
	bool relaxed_write = get(command, MKEY_RELAXED_WRITE);
	uint32_t access = (get(command, MKEY_LOCAL_WRITE) ? IBV_ACCESS_LOCAL_WRITE : 0) |
			  (get(command, MKEY_REMOTE_WRITE) ? IBV_ACCESS_REMOTE_WRITE : 0) |
			  (get(command, MKEY_REMOTE_READ) ? IBV_ACCESS_REMOTE_READ : 0) |
			  (get(command, MKEY_ATOMIC) ? IBV_ACCESS_REMOTE_ATOMIC : 0);
	struct key *key;
	struct pin pin;

	if (get(command, MKEY_MODE_LOW) != MKEY_MODE_PAGES || get(command, MKEY_MODE_HIGH) ||
	    get(command, MKEY_FREE) || get(command, MKEY_WHOLE_SPACE) ||
	    get(command, MKEY_SIGNATURE) || get(command, MKEY_QP) != MKEY_ANY_QP)
		return STATUS_BAD_PARAMETER;
	if (pd == NULL || umem == NULL)
		return STATUS_BAD_RESOURCE;
	if (!pin_view(&pin, &umem->pin, get(command, MKEY_UMEM_OFFSET),
		      get(command, MKEY_LENGTH)) ||
	    pin.length == 0 || !translation_fits(command, umem, &pin) ||
	    ((access & ~IBV_ACCESS_REMOTE_READ) && !umem->writable) ||
	    (relaxed_read && !card_has(command->card, SIM_FEATURE_RELAXED_READ)) ||
	    (relaxed_write && !card_has(command->card, SIM_FEATURE_RELAXED_WRITE)))
		return STATUS_BAD_PARAMETER;
	key = key_create(command->context, pd, get(command, MKEY_VARIANT));
	object_hold(&key->object, umem);
	key->pin = pin;
	key->start = get(command, MKEY_START);
	key->access = access;
	key->unreadable = !get(command, MKEY_LOCAL_READ);
	key->relaxed_read = relaxed_read;
	key->relaxed_write = relaxed_write;
	command->object = &key->object;
	return STATUS_OK;
}

/* Places a ring or a doorbell record of the new object in a umem. */
static bool
place(struct command *command, struct pin *pin, struct field umem_field, struct field offset,
      size_t bytes)
{
	struct umem *umem = named(command, KIND_UMEM, umem_field);

	if (umem == NULL || (command->object->kind == KIND_CQ && !umem->writable) ||
	    !pin_view(pin, &umem->pin, get(command, offset), bytes) ||
	    pin->start % MIN(bytes, 64) != 0)
		return false;
	object_hold(command->object, umem);
	return true;
}

static enum firmware_status
make_cq(struct command *command)
{
	uint32_t log_size = get(command, CQ_LOG_SIZE);
	bool compress = get(command, CQ_COMPRESS);
	bool wide = get(command, CQ_ENTRY_SIZE) == CQE_128_BYTES;
	const struct uar *uar = named(command, KIND_UAR, CQ_UAR);
	struct completion_queue *cq;

	if (log_size > LOG_MAX_CQ || get(command, CQ_ENTRY_SIZE) > CQE_128_BYTES ||
	    get(command, CQ_COLLAPSED))
		return STATUS_BAD_PARAMETER;
	if (compress && (!card_compresses(command->card, wide) || get(command, CQ_MINI_FORMAT) ||
			 get(command, CQ_MINI_FORMAT_HIGH) || get(command, CQ_COMPRESSED_LAYOUT)))
		return STATUS_BAD_PARAMETER;
	if (uar == NULL)
		return STATUS_BAD_RESOURCE;
	cq = cq_create(command->context, 1U << log_size);
	command->card->account.wide_cqs += wide;
	command->object = &cq->object;
	cq->compress = compress;
	cq->wide = wide;
	cq->uar_page = uar->page;
	cq->ignore_overrun = get(command, CQ_IGNORE_OVERRUN);
	if (!place(command, &cq->ring.entries, CQ_RING_UMEM, CQ_RING_OFFSET,
		   sizeof(union cqe) << (log_size + wide)) ||
	    !place(command, &cq->ring.record, CQ_RECORD_UMEM, CQ_RECORD_OFFSET, RECORD_BYTES))
		return STATUS_BAD_PARAMETER;
	return STATUS_OK;
}

static enum firmware_status
make_queue(struct command *command, enum kind kind)
{
	struct completion_queue *cq = named(command, KIND_CQ, QUEUE_CQ);
	struct object *pd = named(command, KIND_PD, WQ_PD);
	uint32_t log_size = get(command, WQ_LOG_SIZE);
	struct queue *queue;

	if (log_size > LOG_MAX_QUEUE || get(command, WQ_TYPE) != WQ_CYCLIC ||
	    get(command, QUEUE_STATE) != QUEUE_RESET || get(command, QUEUE_HAIRPIN) ||
	    get(command, QUEUE_REAL_TIME))
		return STATUS_BAD_PARAMETER;
	if (cq == NULL || pd == NULL)
		return STATUS_BAD_RESOURCE;
	queue = queue_create(command->context, kind, pd, cq, 1U << log_size);
	command->object = &queue->object;
	queue->user_index = get(command, QUEUE_USER_INDEX);
	if (!place(command, &queue->ring.entries, WQ_RING_UMEM, WQ_RING_OFFSET,
		   (size_t)queue->ring.size << get(command, WQ_LOG_STRIDE)) ||
	    !place(command, &queue->ring.record, WQ_RECORD_UMEM, WQ_RECORD_OFFSET, RECORD_BYTES))
		return STATUS_BAD_PARAMETER;
	queue_attach(queue);
	return STATUS_OK;
}

static enum firmware_status
make_sq(struct command *command)
{
	const struct uar *uar = named(command, KIND_UAR, WQ_UAR);
	struct object *tis = named(command, KIND_TIS, SQ_TIS);
	enum firmware_status status;
	struct queue *sq;

	/* The kernel grants a DevX context raw sending only with CAP_NET_RAW. */
	if (get(command, WQ_LOG_STRIDE) != MLX5_SEND_WQE_SHIFT ||
	    !card_has(command->card, SIM_FEATURE_NET_RAW))
		return STATUS_BAD_PARAMETER;
	if (uar == NULL || tis == NULL)
		return STATUS_BAD_RESOURCE;
	status = make_queue(command, KIND_SQ);
	if (status != STATUS_OK)
		return status;
	sq = (struct queue *)command->object;
	object_hold(&sq->object, tis);
	sq->flush_in_error = get(command, SQ_FLUSH_IN_ERROR);
	sq->send.uar_page = uar->page;
	sq->send.allow_empw =
		get(command, SQ_ALLOW_MULTI_PACKET) && card_has(command->card, SIM_FEATURE_EMPW);
	return STATUS_OK;
}

static enum firmware_status
make_rq(struct command *command)
{
	struct counter *counter = named(command, KIND_COUNTER, RQ_COUNTER);
	uint32_t stride = 1U << get(command, WQ_LOG_STRIDE);
	enum firmware_status status;
	struct queue *rq;

	if (stride < SEGMENT_BYTES || stride > MAX_RECEIVE_WQE_BYTES ||
	    get(command, RQ_MEMORY_TYPE) ||
	    (get(command, RQ_SCATTER_FCS) && !card_has(command->card, SIM_FEATURE_KEEP_FCS)) ||
	    (!get(command, RQ_KEEP_VLAN) && !card_has(command->card, SIM_FEATURE_VLAN_STRIP)))
		return STATUS_BAD_PARAMETER;
	if (counter == NULL && get(command, RQ_COUNTER) != 0)
		return STATUS_BAD_RESOURCE;
	status = make_queue(command, KIND_RQ);
	if (status != STATUS_OK)
		return status;
	rq = (struct queue *)command->object;
	rq->flush_in_error = get(command, RQ_FLUSH_IN_ERROR);
	rq->receive.segments = stride / SEGMENT_BYTES;
	rq->receive.counter = get(command, RQ_COUNTER);
	rq->receive.strip_vlan = !get(command, RQ_KEEP_VLAN);
	rq->receive.keep_fcs = get(command, RQ_SCATTER_FCS);
	return STATUS_OK;
}

static enum firmware_status
change_queue(struct command *command)
{
	struct queue *queue = (struct queue *)command->object;
	enum queue_state to = get(command, QUEUE_STATE);
	bool vlan = queue->object.kind == KIND_RQ && get(command, IN_CHANGES) == RQ_CHANGE_VLAN &&
		    card_has(command->card, SIM_FEATURE_VLAN_STRIP);

	if (get(command, IN_CURRENT_STATE) != queue->state)
		return STATUS_BAD_STATE;
	if ((get(command, IN_CHANGES) != 0 && !vlan) || !queue_change_is_legal(queue->state, to))
		return STATUS_BAD_PARAMETER;
	if (vlan)
		queue->receive.strip_vlan = !get(command, RQ_KEEP_VLAN);
	queue_set_state(queue, to);
	return STATUS_OK;
}

static enum firmware_status
fill_table(struct command *command)
{
	struct indirection_table *table = (struct indirection_table *)command->object;
	struct queue *queues[1 << LOG_MAX_RQT];
	uint32_t size = get(command, RQT_SIZE);

	if (size == 0 || !powerof2(size) || size > table->capacity)
		return STATUS_BAD_PARAMETER;
	if (command->in_length < CONTEXT_COMMAND_BYTES + size * sizeof(__be32))
		return STATUS_BAD_INPUT_LENGTH;
	for (uint32_t i = 0; i < size; i++) {
		queues[i] = named(command, KIND_RQ, RQT_ENTRY(i));
		if (queues[i] == NULL || !queues[i]->object.published)
			return STATUS_BAD_RESOURCE;
	}
	table_fill(table, queues, size);
	return STATUS_OK;
}

static enum firmware_status
make_table(struct command *command)
{
	uint32_t capacity = get(command, RQT_CAPACITY);

	if (capacity == 0 || capacity > 1 << LOG_MAX_RQT)
		return STATUS_BAD_PARAMETER;
	command->object = &table_create(command->context, capacity)->object;
	return fill_table(command);
}

static enum firmware_status
change_table(struct command *command)
{
	return get(command, IN_CHANGES) == RQT_CHANGE_LIST ? fill_table(command) :
							     STATUS_BAD_PARAMETER;
}

static enum firmware_status
make_tir(struct command *command)
{
	struct object *domain = named(command, KIND_TRANSPORT_DOMAIN, TRANSPORT_DOMAIN);
	uint64_t function = get(command, TIR_HASH_FUNCTION);
	bool indirect = get(command, TIR_INDIRECT);
	struct object *target =
		indirect ? named(command, KIND_RQT, TIR_TABLE) : named(command, KIND_RQ, TIR_QUEUE);
	struct tir *tir;

	if ((function != HASH_NONE && function != HASH_TOEPLITZ) || get(command, TIR_LRO) ||
	    get(command, TIR_SYMMETRIC) || get(command, TIR_INNER_HASH_FIELDS) ||
	    (get(command, TIR_HASH_FIELDS) & ~(uint64_t)(HASH_IP | HASH_PORTS)))
		return STATUS_BAD_PARAMETER;
	/* DPDK makes the TIR of its drop queue in domain 0, before it has learnt its own. */
	if ((domain == NULL && get(command, TRANSPORT_DOMAIN) > VERBS_TRANSPORT_DOMAIN) ||
	    target == NULL || !target->published)
		return STATUS_BAD_RESOURCE;
	tir = object_create(command->context, KIND_TIR, sizeof(*tir), NULL);
	command->object = &tir->object;
	if (domain != NULL)
		object_hold(&tir->object, domain);
	object_hold(&tir->object, target);
	if (indirect)
		tir->table = (struct indirection_table *)target;
	else
		tir->queue = (struct queue *)target;
	tir->fields = function == HASH_TOEPLITZ ? get(command, TIR_HASH_FIELDS) : 0;
	tir->ip_version = get(command, TIR_HASH_IPV6) ? 6 : 4;
	tir->protocol = get(command, TIR_HASH_UDP) ? IPPROTO_UDP : IPPROTO_TCP;
	tir->self_loopback = get(command, TIR_SELF_LOOPBACK);
	toeplitz_init(&tir->toeplitz, command->in + TIR_KEY_AT);
	return STATUS_OK;
}

/* Each method allows only its own opcodes. Every list ends with an empty entry. */
static const struct operation general_operations[] = {
	{OP_QUERY_HCA_CAP, KIND_COUNT, MAILBOX_HEADER_BYTES, query_capabilities},
	{OP_QUERY_NIC_VPORT_CONTEXT, KIND_COUNT, MAILBOX_HEADER_BYTES, query_vport},
	{0},
};

static const struct operation create_operations[] = {
	{OP_ALLOC_PD, KIND_COUNT, MAILBOX_HEADER_BYTES, make_pd},
	{OP_ALLOC_TRANSPORT_DOMAIN, KIND_COUNT, MAILBOX_HEADER_BYTES, make_transport_domain},
	{OP_ALLOC_Q_COUNTER, KIND_COUNT, MAILBOX_HEADER_BYTES, make_counter},
	{OP_CREATE_TIS, KIND_COUNT, TIS_COMMAND_BYTES, make_tis},
	{OP_CREATE_MKEY, KIND_COUNT, CONTEXT_COMMAND_BYTES, make_mkey},
	{OP_CREATE_CQ, KIND_COUNT, CONTEXT_COMMAND_BYTES, make_cq},
	{OP_CREATE_SQ, KIND_COUNT, CONTEXT_COMMAND_BYTES, make_sq},
	{OP_CREATE_RQ, KIND_COUNT, CONTEXT_COMMAND_BYTES, make_rq},
	{OP_CREATE_RQT, KIND_COUNT, CONTEXT_COMMAND_BYTES, make_table},
	{OP_CREATE_TIR, KIND_COUNT, CONTEXT_COMMAND_BYTES, make_tir},
	{0},
};

static const struct operation modify_operations[] = {
	{OP_MODIFY_SQ, KIND_SQ, CONTEXT_COMMAND_BYTES, change_queue},
	{OP_MODIFY_RQ, KIND_RQ, CONTEXT_COMMAND_BYTES, change_queue},
	{OP_MODIFY_RQT, KIND_RQT, CONTEXT_COMMAND_BYTES, change_table},
	{0},
};

static const struct operation query_operations[] = {
	{OP_QUERY_TIS, KIND_TIS, MAILBOX_HEADER_BYTES, query_tis},
	{OP_QUERY_TIS, KIND_QP, MAILBOX_HEADER_BYTES, query_tis},
	{OP_QUERY_Q_COUNTER, KIND_COUNTER, COUNTER_QUERY_BYTES, query_counter},
	{0},
};

/* The kernel makes sure that the mailbox names the object behind the handle. */
static bool
names_object(const struct command *command)
{
	const struct object *object = command->object;

	return object == NULL ||
	       get(command, object->kind == KIND_COUNTER ? COUNTER_NUMBER : IN_NUMBER) ==
		       object->number;
}

/* The reply's attribute follows that of the request. */
static int
execute(struct call *call, uint16_t in_id, const struct operation *operation,
	struct object **object)
{
	struct command command = {call->context, call->card, .object = *object};
	enum kind kind = *object != NULL ? (*object)->kind : KIND_COUNT;
	bool creates = operation == create_operations;
	enum firmware_status status = STATUS_BAD_INPUT_LENGTH;

	command.in = call_bytes(call, in_id, MAILBOX_HEADER_BYTES, &command.in_length);
	if (call->error != 0)
		return call->error;
	if (call_size(call, in_id + 1) < MAILBOX_HEADER_BYTES || get(&command, IN_TUNNEL_ID) != 0)
		return -EINVAL;
	while (operation->run != NULL &&
	       (operation->opcode != get(&command, IN_OPCODE) || operation->kind != kind))
		operation++;
	if (operation->run == NULL)
		return -EINVAL;
	if (command.in_length >= operation->in_length) {
		if (!names_object(&command))
			return -EINVAL;
		status = operation->run(&command);
	}
	if (creates && command.object != NULL && status != STATUS_OK)
		object_destroy(command.object);
	else if (creates && command.object != NULL)
		put(&command, OUT_NUMBER, command.object->number);
	put(&command, OUT_STATUS, status);
	call_reply(call, in_id + 1, command.out, sizeof(command.out));
	if (status != STATUS_OK)
		return -EREMOTEIO;
	*object = command.object;
	return 0;
}

int
devx_general(struct call *call)
{
	struct object *none = NULL;

	return execute(call, MLX5_IB_ATTR_DEVX_OTHER_CMD_IN, general_operations, &none);
}

int
devx_create(struct call *call)
{
	struct object *object = NULL;
	int error = execute(call, MLX5_IB_ATTR_DEVX_OBJ_CREATE_CMD_IN, create_operations, &object);

	if (object == NULL)
		return error;
	object->devx = true;
	call_reply_object(call, MLX5_IB_ATTR_DEVX_OBJ_CREATE_HANDLE, object);
	return 0;
}

int
devx_modify(struct call *call)
{
	struct object *object = call_any_object(call, MLX5_IB_ATTR_DEVX_OBJ_MODIFY_HANDLE);

	return execute(call, MLX5_IB_ATTR_DEVX_OBJ_MODIFY_CMD_IN, modify_operations, &object);
}

int
devx_query(struct call *call)
{
	struct object *object = call_any_object(call, MLX5_IB_ATTR_DEVX_OBJ_QUERY_HANDLE);

	return execute(call, MLX5_IB_ATTR_DEVX_OBJ_QUERY_CMD_IN, query_operations, &object);
}

int
devx_query_eqn(struct call *call)
{
	uint64_t vector = call_number(call, MLX5_IB_ATTR_DEVX_QUERY_EQN_USER_VEC);

	if (call->error != 0)
		return call->error;
	if (vector >= COMPLETION_VECTORS)
		return -ENOENT;
	call_reply_u32(call, MLX5_IB_ATTR_DEVX_QUERY_EQN_DEV_EQN, FIRST_EVENT_QUEUE + vector);
	return 0;
}

/* No asynchronous command is served, so the descriptor never becomes readable. */
int
devx_alloc_async_fd(struct call *call)
{
	int fd = eventfd(0, EFD_CLOEXEC);

	if (fd < 0)
		return -errno;
	call_reply_id(call, MLX5_IB_ATTR_DEVX_ASYNC_CMD_FD_ALLOC_HANDLE, fd);
	return 0;
}
