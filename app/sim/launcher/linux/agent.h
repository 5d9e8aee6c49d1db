/* SPDX-License-Identifier: BSD-3-Clause */

/* The guest's first process, once its files are in place. It is a copy of the launcher. */
#ifndef SIM_LAUNCHER_LINUX_AGENT_H
#define SIM_LAUNCHER_LINUX_AGENT_H

/* The launcher is the agent when it runs under this name. */
#define AGENT_NAME "pinion-sim-agent"

/* Runs the command, carries its streams and signals, and reports how it ended. */
_Noreturn void agent_main(void);

#endif /* SIM_LAUNCHER_LINUX_AGENT_H */
