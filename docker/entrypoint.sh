#!/bin/sh
# Starts the cluster in the image of ../Dockerfile, and stops it with the container. The arguments are flags of "orrery up".
set -eu

# With cgroup v2, a cgroup cannot both have processes and set limits for the cgroups below it. Docker puts this
# container's processes into its top cgroup, so they move down one level. A process that "docker exec" starts
# meanwhile makes the last step fail, so it is tried a few times.
cgroup=/sys/fs/cgroup
if [ -f $cgroup/cgroup.type ] && [ -w $cgroup ]; then
  mkdir -p $cgroup/init
  for _ in 1 2 3 4 5; do
    xargs -rn1 <$cgroup/cgroup.procs >$cgroup/init/cgroup.procs 2>/dev/null || true
    if echo +cpu +memory >$cgroup/cgroup.subtree_control; then break; fi
  done
fi

# Docker publishes ports from the container's own address, so these two listen on more than 127.0.0.1.
orrery up --runtime containerd --api-address 0.0.0.0:16443 "$@"
trap 'orrery down; exit' INT TERM
orrery ui --address 0.0.0.0 --port 8800 --no-browser &
wait
