# Learning in imagination, for when real steps are dear (lander unless --env is given)
agent: dream
env: lander
total_steps: 100_000
eval_episodes: 16
gamma: 0.995
