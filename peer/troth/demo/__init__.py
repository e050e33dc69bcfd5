"""`troth demo`: real peer processes on loopback, driven through the client as a service would."""
