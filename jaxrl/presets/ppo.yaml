# Feed-forward PPO for vector observations (CartPole-v1 unless --env is given)
agent: ppo
env: CartPole-v1
total_steps: 500_000
