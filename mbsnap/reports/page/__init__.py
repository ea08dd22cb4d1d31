"""All that only the HTML page needs: its data, and the script and styles that show this.

`report_data.py` is the way in. The data is made of these parts, which the script calls the same:

    content  the findings and scenes of the whole report, of one client's frame, or of a bug
    scene    one client and the server in one frame, as a map with up to two layers
    layer    the entities where they stand, or the agents of task records at their goals
    unit     an entity or an agent in a layer, or one of a scene's tasks
    side     the client or the server. A scene of a single snapshot has just one

`browser/` has the template, the styles and the script's modules, which `bundle.py` joins.
"""
