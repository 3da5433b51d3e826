# The base settings as they are: every stage, on the sample, in minutes on two cores.
{}
