#!/bin/sh
# The far side of a job, in the job's folder. It runs the files 1.batch, 2.batch, ... as they appear, and marks each
# with a file N.done. remote.py writes them: each is a list of calls of `step`, and the last one starts with `last`.

lock=${HWASSETS_HOST_LOCK:-/tmp/hwassets-host.lock}
patience_s=600  # for the next batch, or a file `alive`. Then hwassets is taken to be gone, and the host is given up.
batch=1
child=

# `timeout` leads a process group of its own, which holds all that a step has started.
end_step() { [ -z "$child" ] || kill -s KILL -- "-$child" 2>/dev/null; child=; }
trap 'end_step; exit 143' TERM HUP INT

describe_host() {
    echo "host=$(uname -n)"
    echo "kernel=$(uname -r)"
    echo "cpu=$(sed -n 's/^model name[^:]*: //p' /proc/cpuinfo | head -n 1)"
    sed 's/^/governor=/' /sys/devices/system/cpu/cpu[0-9]*/cpufreq/scaling_governor
    nvidia-smi --query-gpu=name --format=csv,noheader >gpus && sed 's/^/gpu=/' gpus
    nvidia-smi --query-gpu=driver_version --format=csv,noheader >gpus && sed 's/^/driver=/' gpus
    sed 's/^/gpu=/' /sys/bus/pci/drivers/amdgpu/*/product_name
    sed 's/^/driver=/' /sys/module/amdgpu/version
}

# step NAME FOLDER SECONDS COMMAND...
step() {
    own=$PWD/$1 folder=$2 seconds=$3
    shift 3
    mkdir -p "$own/out"
    if [ -n "$has_gnu_time" ]; then set -- /usr/bin/time -f '%U %S %M' -o "$own/usage" "$@"; fi
    start=$(date +%s.%N)
    (cd "$folder" && exec timeout -s KILL "$seconds" "$@") >"$own/stdout" 2>"$own/stderr" </dev/null 9<&- &
    child=$!
    wait "$child"
    status=$?
    echo "$status $start $(date +%s.%N) $seconds" >"$own/cost"
    end_step
    # Slurm signals a job's processes one by one. If it is ending the job, this script's turn comes in a moment.
    if [ "$status" -gt 128 ]; then sleep 2; fi
    return "$status"
}

last() { is_last=1; }

# A Slurm controller that dies before it has saved a job's start starts it again, in spite of --no-requeue. Its steps
# would then run over the files of the first try, perhaps on another node.
if [ -e started ]; then echo "STARTED A SECOND TIME" && exit 1; fi
: >started

if /usr/bin/time -f %M true 2>/dev/null; then has_gnu_time=1; fi
[ -e "$lock" ] || (umask 022 && : >"$lock")
while [ -z "$is_last" ]; do
    waited=0
    until ls | grep -qx "$batch.batch"; do  # on NFS, a listing shows a new file sooner than a look-up does
        [ $((waited += 1)) -le $((10 * patience_s)) ] || exit 1
        if [ -e alive ]; then rm alive && waited=0; fi
        sleep 0.1
    done
    {
        if command -v flock >/dev/null; then flock 9; fi
        describe_host >host 2>/dev/null
        . "./$batch.batch"
    } 9<"$lock"
    : >"$batch.done"
    batch=$((batch + 1))
done
