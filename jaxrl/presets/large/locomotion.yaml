# Physics takes most of the time, so bfloat16 would gain little.
total_steps: 5e7
eval_episodes: 128
num_envs: 4096
num_steps: 16
num_epochs: 4
num_minibatches: 32
hidden_sizes: [256, 256]
learning_rate: 5e-4
