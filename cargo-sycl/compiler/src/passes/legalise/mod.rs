//! Lets only listed operations reach a target.
