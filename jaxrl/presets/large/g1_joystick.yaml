total_steps: 2e8
eval_episodes: 128
num_envs: 4096
num_steps: 24
num_minibatches: 16
hidden_sizes: [512, 256, 128]
