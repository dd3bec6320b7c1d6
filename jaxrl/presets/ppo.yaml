# Feed-forward PPO for vector observations (CartPole-v1 unless --env is given)
agent: ppo
env: CartPole-v1
total_steps: 400_000
num_minibatches: 8
gamma: 0.995
gae_lambda: 0.97
