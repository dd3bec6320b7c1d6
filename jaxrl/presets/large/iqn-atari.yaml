# DQN's full-size network, with the batch, replay, rates and targets of Beyond The Rainbow
# (arXiv:2411.03820). The emulators run on the host, which limits their number.
total_steps: 1e7
eval_episodes: 16
compute_dtype: bfloat16
shrink_images: 1
conv_channels: [32, 64, 64]
conv_sizes: [8, 4, 3]
conv_strides: [4, 2, 1]
hidden_sizes: [512]
head_size: 512
munchausen: true
num_envs: 64
num_updates: 1
batch_size: 256
replay_size: 1e6
warmup_steps: 50_000
n_step: 3
priority_alpha: 0.2
epsilon_steps: 1e6
gamma: 0.997
learning_rate: 1e-4
adam_epsilon: 2e-5
target_period: 500
