#!/usr/bin/env bash
# Runs a command beside a one-node Slurm of its own, which ends with it. It needs root, and on Debian:
#   apt-get install --no-install-recommends slurmctld slurmd slurm-client munge iproute2
# All of it runs in namespaces whose only network is loopback. Jobs in the partition "urgent" preempt the others.
set -euo pipefail

if [[ $# -eq 0 ]]; then
    echo "Usage: $0 COMMAND [ARGUMENT...]" >&2
    exit 2
fi
if [[ $$ -ne 1 ]]; then
    exec unshare --net --uts --pid --mount-proc --fork --kill-child "$0" "$@"
fi

ip link set lo up
ip address add 127.0.0.2/8 dev lo  # with 127.0.0.1 alone, getaddrinfo finds no IPv4
hostname localhost
state=$(mktemp -d)
trap 'rm -rf "$state"' EXIT
export SLURM_CONF=$state/slurm.conf

cat >"$SLURM_CONF" <<CONF
ClusterName=dietlite
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$state/munge.socket
StateSaveLocation=$state/saved
SlurmdSpoolDir=$state/spool
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
SlurmctldLogFile=$state/slurm.log
SlurmdLogFile=$state/slurm.log
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2
PartitionName=usual Nodes=localhost Default=YES PriorityTier=1
PartitionName=urgent Nodes=localhost PriorityTier=2 PreemptMode=OFF
CONF

mungekey --create --keyfile "$state/munge.key"
munged --force --key-file "$state/munge.key" --socket "$state/munge.socket" --pid-file "$state/munge.pid" \
    --seed-file "$state/munge.seed" --log-file "$state/munge.log"
slurmctld
slurmd -N localhost
for _ in {1..30}; do
    if [[ $(sinfo --noheader --partition usual --format %t) == idle ]]; then
        "$@"
        exit
    fi
    sleep 1
done
cat "$state/slurm.log" >&2
echo "Slurm did not start." >&2
exit 1
