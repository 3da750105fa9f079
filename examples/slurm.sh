#!/bin/bash
# `syncap run` as a Slurm job: a scheduler on the first node, and a worker in each of the job's
# tasks. Submit it with syncap's environment active, and again if it is cancelled or out of time.
#
#     sbatch --ntasks 8 --gpus-per-task 1 --cpus-per-task 8 slurm.sh RunAll --config mine.cfg
#
#SBATCH --job-name=syncap
set -euo pipefail

host=$(hostname)
if ((SLURM_JOB_NUM_NODES == 1)); then host=127.0.0.1; fi
port=$(python -c 'import socket, sys; print(socket.create_server((sys.argv[1], 0)).getsockname()[1])' "$host")

folder=$(mktemp -d)
cat > "$folder/luigid.cfg" << END
[scheduler]
worker_disconnect_delay = 60
retry_delay = 5
prune_on_get_work = true
retry_count = 3
END
LUIGI_CONFIG_PATH=$folder/luigid.cfg luigid --address "$host" --port "$port" \
    --state-path "$folder/state" 2> "$folder/log" &
scheduler=$!
trap 'kill $scheduler && wait $scheduler || true; rm -r "$folder"' EXIT
until (: < "/dev/tcp/$host/$port") 2> /dev/null; do
    kill -0 $scheduler || { cat "$folder/log"; exit 40; }
    sleep 0.2
done
echo "The tasks are shown at http://$host:$port"

cores=${SLURM_CPUS_PER_TASK:-1}
OMP_NUM_THREADS=$cores srun --cpus-per-task "$cores" --label --kill-on-bad-exit=0 --wait=0 \
    syncap run "$@" --set "core.scheduler_host=$host" --set "core.scheduler_port=$port"
