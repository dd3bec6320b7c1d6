total_steps: 3e7
eval_episodes: 64
compute_dtype: bfloat16
num_envs: 2048
num_steps: 32
num_minibatches: 16
