# Double, dueling DQN for vector observations (CartPole-v1 unless --env is given)
agent: dqn
env: CartPole-v1
total_steps: 200_000
replay_size: 200_000
n_step: 5
huber_threshold: 10
dueling: true
