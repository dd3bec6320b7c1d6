# PPO: JVRC-1 follows a joystick, through shoves and over rough ground
agent: ppo
env: jvrc_joystick
env_args: {stride: 0.64, rewards: {drift: 0.3}}
total_steps: 4e7
num_envs: 256
num_steps: 24
num_epochs: 3
num_minibatches: 4
hidden_sizes: [128, 128]
activation: relu
initial_std: 0.25
learning_rate: 7e-4
max_grad_norm: 1
gamma: 0.98
gae_lambda: 0.9
entropy_coef: 0.003 # Its stiff joints make more of the same noise than the G1's.
mirror_coef: 30
mirror_augmentation: true
