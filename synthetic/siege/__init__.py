"""A second lockstep battle, whose rules have nothing in common with those of `synthetic.lockstep`.

Three players mine, trade, build and fight. Shells take their ids from the same counter as units,
commands come through a queue, and the generator is not Unreal's.

| Module | Job |
|---|---|
| `world` | The state that a snapshot holds |
| `generators` | Xorshift and PCG |
| `commands` | What the players ask for |
| `game` | The rules, as a healthy peer runs them |
| `dumps` | What a peer shows of its state |
| `mechanisms` | Peers that run other code |
| `faults` | Each fault: its mechanism, its circumstances, and the truth about it |
| `matches` | Plays a server and a client side by side |
"""
