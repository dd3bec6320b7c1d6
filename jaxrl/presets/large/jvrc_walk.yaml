# Physics takes most of the time, so bfloat16 would gain little.
total_steps: 3e7
eval_episodes: 128
num_envs: 4096
num_steps: 16
num_minibatches: 32
