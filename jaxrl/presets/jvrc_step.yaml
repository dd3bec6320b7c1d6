# PPO: JVRC-1 follows footsteps, up and down stairs
agent: ppo
env: jvrc_step
total_steps: 1.8e7
num_envs: 128
num_steps: 32
num_epochs: 4
num_minibatches: 4
hidden_sizes: [128, 128]
activation: relu
initial_std: 0.2
learning_rate: 1e-3
max_grad_norm: 1
gamma: 0.98
entropy_coef: 0.003
mirror_coef: 30
mirror_augmentation: true
