"""What the lake holds, in the formats of other tools."""
