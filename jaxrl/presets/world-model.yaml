# A transformer world model with evolving genes: lands on the moon, imagines and plans
agent: world-model
env: lander
total_steps: 2.4e6
eval_episodes: 16
num_envs: 32
num_steps: 64
sequence_length: 16
num_epochs: 3
num_minibatches: 4
learning_rate: 2e-3
gamma: 0.995
model_coef: 0.01 # At 1, its gradients in the transformer drown the actor's and the critic's.
